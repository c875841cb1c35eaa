// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/dwarf/object.h"

#include <endian.h>

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/image.h"
#include "symbols/dwarf/unit.h"

enum {
	COMPRESS_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
	ABBREV_TABLES_KEPT = 32,
	/* Past a small size, real sections never shrink by more than this. */
	PACKING_RATIO_MAX = 100,
	SMALL_SECTION = 32 * MIB,
	ALLOWANCE_LEAST = 64 * MIB,
	ALLOWANCE_A_BYTE = 16
};

static const char *const section_names[DW_SECTIONS] = {
	[DW_INFO] = "debug_info",
	[DW_ABBREV] = "debug_abbrev",
	[DW_STR] = "debug_str",
	[DW_STR_OFFSETS] = "debug_str_offsets",
	[DW_LINE] = "debug_line",
	[DW_LINE_STR] = "debug_line_str",
	[DW_ADDR] = "debug_addr",
	[DW_RANGES] = "debug_ranges",
	[DW_RNGLISTS] = "debug_rnglists",
	[DW_CU_INDEX] = "debug_cu_index",
	[DW_ARANGES] = "debug_aranges",
	[DW_SUP] = "debug_sup",
	[DW_ALTLINK] = "gnu_debugaltlink",
};

/* .debug_info, .zdebug_info and .debug_info.dwo are all DW_INFO. */
static enum dw_section_id identify(const char *name)
{
	const char *stem = name + (text_starts_with(name, ".z") ? 2 : *name == '.');
	size_t length = strlen(stem) - (text_ends_with(stem, ".dwo") ? 4 : 0);
	enum dw_section_id id = 0;

	while (id < DW_SECTIONS && (strlen(section_names[id]) != length ||
				    memcmp(stem, section_names[id], length) != 0))
		id++;
	return id;
}

/* Steps over the header of a compressed section: ELF's own, or the older one of .zdebug_*. */
static bool read_packing(struct dw_extent *extent, bool is_gnu, bool is_64bit)
{
	uint8_t bytes[sizeof(Elf64_Chdr)];
	ssize_t got =
		pread(extent->fd, bytes, MIN(sizeof(bytes), extent->stored_size), extent->offset);
	struct cursor header = cursor_over(bytes, MAX(got, 0));
	size_t word = is_64bit ? 8 : 4;
	uint32_t type = cursor_uint(&header, is_gnu ? 4 : word);

	extent->size = is_gnu ? be64toh(cursor_u64(&header)) : cursor_uint(&header, word);
	if (!is_gnu)
		cursor_take(&header, word);
	extent->packing = type == COMPRESS_ZSTD ? DW_ZSTD : DW_ZLIB;
	extent->offset += header.at - bytes;
	extent->stored_size -= header.at - bytes;
	return !header.failed;
}

static void add_section(struct dw_object *object, const GElf_Shdr *header, const char *name,
			bool is_64bit)
{
	enum dw_section_id id = identify(name);
	struct dw_extent extent = { .fd = object->fd,
				    .offset = header->sh_offset,
				    .stored_size = header->sh_size,
				    .size = header->sh_size };
	bool is_gnu = text_starts_with(name, ".z");

	/* A .dwo has a grouped section for each type unit. */
	if (id == DW_SECTIONS || header->sh_type == SHT_NOBITS || header->sh_flags & SHF_GROUP ||
	    header->sh_size > sub_or_zero(object->status.st_size, header->sh_offset))
		return;
	if ((is_gnu || header->sh_flags & SHF_COMPRESSED) &&
	    !read_packing(&extent, is_gnu, is_64bit))
		return;
	if (extent.size > SMALL_SECTION && extent.size / PACKING_RATIO_MAX > extent.stored_size)
		return;
	if (extent.packing != DW_PLAIN && extent.size > DW_UNPACKED_MAX)
		object->too_large = true;
	else
		object->sections[id].extent = extent;
}

static void find_sections(struct dw_object *object, Elf *elf)
{
	uint64_t code_start = UINT64_MAX;
	GElf_Shdr header;

	image_for_each_section(section, &header, elf) {
		if (header.sh_flags & SHF_EXECINSTR && header.sh_size)
			code_start = MIN(code_start, header.sh_addr);
		else
			add_section(object, &header, image_section_name(elf, &header),
				    gelf_getclass(elf) == ELFCLASS64);
	}
	object->code_start = code_start == UINT64_MAX ? 1 : MAX(code_start, 1);
}

struct dw_object *dw_object_open(int fd)
{
	struct dw_object *object = mem_new(struct dw_object);

	object->fd = fd;
	if (!fstat(fd, &object->status)) {
		AUTO_IMAGE Elf *elf = image_open_whole(fd);

		find_sections(object, elf);
	}
	/* A dwz file may hold nothing but strings. */
	if (object->sections[DW_INFO].extent.size || object->sections[DW_STR].extent.size ||
	    object->too_large)
		return object;
	dw_object_destroy(object);
	return NULL;
}

static void drop_abbrev_tables(struct dw_object *object)
{
	map_for_each(slot, &object->abbrev_tables)
		free(slot->pointer);
	map_deinit(&object->abbrev_tables);
	object->abbrev_tables = (struct map){ 0 };
}

void dw_object_destroy(struct dw_object *object)
{
	if (!object)
		return;
	dw_object_destroy(object->supplement);
	vec_for_each(unit, &object->units)
		free(*unit);
	vec_free(&object->units);
	drop_abbrev_tables(object);
	for (size_t id = 0; id < DW_SECTIONS; id++)
		dw_section_deinit(&object->sections[id]);
	file_close_at(&object->fd);
	free(object);
}

void dw_object_detach(struct dw_object *object)
{
	dw_section_deinit(&object->sections[DW_LINE]);
	for (size_t id = 0; id < DW_SECTIONS; id++)
		dw_section_detach(&object->sections[id]);
	file_close_at(&object->fd);
}

void dw_object_trim(struct dw_object *object)
{
	for (; object; object = object->supplement) {
		for (size_t id = 0; id < DW_SECTIONS; id++)
			dw_section_trim(&object->sections[id]);
		if (object->abbrev_tables.count > ABBREV_TABLES_KEPT)
			drop_abbrev_tables(object);
	}
}

size_t dw_object_size(const struct dw_object *object)
{
	size_t size = 0;

	for (; object; object = object->supplement)
		for (size_t id = 0; id < DW_SECTIONS; id++)
			size += object->sections[id].resident;
	return size;
}

void dw_object_allow(struct dw_object *object)
{
	for (; object; object = object->supplement) {
		object->allowance = ALLOWANCE_LEAST;
		for (size_t id = 0; id < DW_SECTIONS; id++)
			object->allowance +=
				ALLOWANCE_A_BYTE * object->sections[id].extent.stored_size;
	}
}

bool dw_object_changed(const struct dw_object *object)
{
	const struct stat *then = &object->status;
	struct stat now;

	return !fstat(object->fd, &now) &&
	       (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}
