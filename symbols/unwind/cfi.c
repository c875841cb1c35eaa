// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/cfi.h"

#include <unistd.h>
#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>

#include "base/map.h"
#include "symbols/unwind/cfi_entries.h"
#include "symbols/unwind/cfi_rule.h"

#define CFI_SIZE_MAX (128 * MIB)
/* ELFCOMPRESS_ZSTD, which older headers lack. */
#define COMPRESS_ZSTD 2

enum {
	RULES_MAX = 1 << 16
};

struct cfi {
	/* With a table, these two hold only the function that was looked up last. */
	struct cfi_bytes bytes;
	struct cfi_index index;
	struct cfi_table table;

	/* Most functions start alike, so libdw runs each sequence of instructions only once. */
	struct buffer extract;
	struct map rule_index; /* by the extract's hash: an index in `rules`, plus 1 */
	VEC(struct rule) rules;
	struct arena programs;
};

/* Or NULL. */
static uint8_t *read_bytes(int fd, uint64_t offset, uint64_t size)
{
	uint8_t *bytes = size && size <= CFI_SIZE_MAX ? mem_resize(NULL, size, 1) : NULL;

	if (bytes && pread(fd, bytes, size, (off_t)offset) == (ssize_t)size)
		return bytes;
	free(bytes);
	return NULL;
}

/* libelf has zstd only from 0.189 on. */
static void cfi_bytes_decompress(struct cfi_bytes *bytes)
{
	AUTO_FREE uint8_t *stored = bytes->at;
	struct cursor cursor = cursor_over(stored, bytes->size);
	size_t word = bytes->is_32bit ? 4 : 8;
	uint32_t method = (uint32_t)cursor_uint(&cursor, word);
	uLongf size = cursor_uint(&cursor, word);

	cursor_take(&cursor, word); /* alignment */
	bytes->at = NULL;
	bytes->size = 0;
	if (cursor.failed || !size || size > CFI_SIZE_MAX)
		return;
	bytes->at = mem_resize(NULL, size, 1);
	if (method == COMPRESS_ZSTD
		    ? ZSTD_decompress(bytes->at, size, cursor.at, cursor.left) == size
		    : method == ELFCOMPRESS_ZLIB &&
			      uncompress(bytes->at, &size, cursor.at, cursor.left) == Z_OK)
		bytes->size = size;
}

static bool find_segment(Elf *elf, uint32_t type, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(elf, i, segment); i++)
		if (segment->p_type == type)
			return true;
	return false;
}

/* Without section headers, .eh_frame_hdr tells where it starts. It ends with an empty entry. */
static void cfi_bytes_read_segment(struct cfi_bytes *bytes, Elf *elf, int fd)
{
	uint8_t start[12];
	struct layout layout;
	GElf_Phdr header;

	if (!find_segment(elf, PT_GNU_EH_FRAME, &header) ||
	    pread(fd, start, sizeof(start), (off_t)header.p_offset) != sizeof(start))
		return;
	bytes->address = cfi_header_read(
		&(struct cfi_bytes){ start, sizeof(start), header.p_vaddr, true, bytes->is_32bit });
	image_read_layout(elf, &layout);

	const struct layout_segment *segment = layout_find(&layout, bytes->address);

	if (segment) {
		uint64_t inside = bytes->address - segment->address;

		bytes->size = MIN(segment->size - inside, CFI_SIZE_MAX);
		bytes->at = read_bytes(fd, segment->offset + inside, bytes->size);
	}
	vec_free(&layout.segments);
}

/* Takes over the bytes. */
static struct cfi *cfi_create(struct cfi_bytes bytes)
{
	struct cfi *cfi = mem_new(struct cfi);

	cfi->bytes = bytes;
	if (bytes.at)
		cfi_index_build(&cfi->index, &cfi->bytes);
	if (cfi->index.count)
		return cfi;
	cfi_close(cfi);
	return NULL;
}

struct cfi *cfi_open(int fd, enum cfi_section which)
{
	AUTO_IMAGE Elf *elf = image_open(fd);
	struct cfi_bytes bytes = { .is_eh_frame = which == CFI_EH_FRAME,
				   .is_32bit = gelf_getclass(elf) == ELFCLASS32 };
	GElf_Shdr header;

	if (image_section(elf, bytes.is_eh_frame ? ".eh_frame" : ".debug_frame", &header)) {
		bytes.at = read_bytes(fd, header.sh_offset, header.sh_size);
		bytes.size = header.sh_size;
		bytes.address = header.sh_addr;
		if (bytes.at && header.sh_flags & SHF_COMPRESSED)
			cfi_bytes_decompress(&bytes);
	} else if (bytes.is_eh_frame) {
		cfi_bytes_read_segment(&bytes, elf, fd);
	}
	return cfi_create(bytes);
}

struct cfi *cfi_open_lazily(int fd, struct cfi_reader reader, size_t least)
{
	AUTO_IMAGE Elf *elf = image_open(fd);
	struct cfi_table table;
	GElf_Shdr section;
	GElf_Phdr header;

	if (gelf_getclass(elf) != ELFCLASS64 || !image_section(elf, ".eh_frame", &section) ||
	    section.sh_size < least || !find_segment(elf, PT_GNU_EH_FRAME, &header) ||
	    !cfi_table_init(&table, reader, header.p_vaddr, header.p_filesz))
		return NULL;

	struct cfi *cfi = mem_new(struct cfi);

	cfi->table = table;
	return cfi;
}

struct cfi *cfi_open_memory(void *eh_frame, size_t size, uint64_t address)
{
	return cfi_create((struct cfi_bytes){ eh_frame, size, address, true, false });
}

void cfi_close(struct cfi *cfi)
{
	if (!cfi)
		return;
	if (!cfi->table.rows.count)
		free(cfi->bytes.at);
	cfi_table_deinit(&cfi->table);
	vec_free(&cfi->index);
	vec_free(&cfi->extract);
	map_deinit(&cfi->rule_index);
	vec_free(&cfi->rules);
	arena_deinit(&cfi->programs);
	free(cfi);
}

static const struct cfi_function *cfi_find_function(struct cfi *cfi, uint64_t address)
{
	const struct cfi_function *function = cfi ? cfi_index_find(&cfi->index, address) : NULL;

	if (function || !cfi || !cfi->table.rows.count)
		return function;
	cfi->bytes = cfi_table_fetch(&cfi->table, address);
	cfi->index.count = 0;
	cfi_index_build(&cfi->index, &cfi->bytes);
	return cfi_index_find(&cfi->index, address);
}

bool cfi_find_range(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *size)
{
	const struct cfi_function *function = cfi_find_function(cfi, address);

	if (!function)
		return false;
	*start = function->start;
	*size = function->size;
	return true;
}

bool cfi_find_rule(struct cfi *cfi, const struct architecture *arch, uint64_t address,
		   struct rule *rule)
{
	const struct cfi_function *function = cfi_find_function(cfi, address);

	if (!function)
		return false;
	cfi->extract.count = 0;
	if (!cfi_entry_extract(&cfi->bytes, function, address, &cfi->extract))
		return false;

	uint64_t key = XXH3_64bits(cfi->extract.at, cfi->extract.count);
	uint64_t index = map_get(&cfi->rule_index, key);

	if (index) {
		*rule = cfi->rules.at[index - 1];
		return true;
	}
	if (!cfi_rule_read(&cfi->extract, arch, CFI_EXTRACT_ADDRESS, &cfi->programs, rule))
		return false;
	if (cfi->rules.count < RULES_MAX) {
		vec_push(&cfi->rules, *rule);
		map_put(&cfi->rule_index, key, cfi->rules.count);
	}
	return true;
}
