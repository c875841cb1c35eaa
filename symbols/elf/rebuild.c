// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/rebuild.h"

#include <elf.h>
#include <sys/mman.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/files/process.h"

#define IMAGE_MAX (256 * MIB)
#define BLOCK (64 * KIB)

enum {
	SEGMENTS_MAX = 64,
	DYNAMIC_MAX = 1024,
	SYMBOLS_MAX = 1 << 21,
};

struct rebuild {
	int source, copy;
	bool from_memory;
	uint64_t bias; /* what loading added to the addresses */
	Elf64_Ehdr header;
	Elf64_Phdr segments[SEGMENTS_MAX];
	uint64_t size; /* of the copy so far */
	VEC(Elf64_Shdr) sections;
	struct buffer section_names;
};

#define for_each_segment(segment, rebuild)                      \
	for (const Elf64_Phdr *(segment) = (rebuild)->segments; \
	     (segment) < (rebuild)->segments + (rebuild)->header.e_phnum; (segment)++)

static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	return pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static const Elf64_Phdr *segment_at(const struct rebuild *rebuild, uint64_t address)
{
	for_each_segment(segment, rebuild) if (segment->p_type == PT_LOAD &&
					       address - segment->p_vaddr <
						       segment->p_filesz) return segment;
	return NULL;
}

/* In the file, or 0 for an address that is not loaded from it. */
static uint64_t offset_of(const struct rebuild *rebuild, uint64_t address)
{
	const Elf64_Phdr *segment = segment_at(rebuild, address);

	return segment ? address - segment->p_vaddr + segment->p_offset : 0;
}

/* `base` is where the ELF header is in the source. */
static bool read_headers(struct rebuild *rebuild, uint64_t base)
{
	const Elf64_Ehdr *header = &rebuild->header;

	if (!read_at(rebuild->source, &rebuild->header, sizeof(*header), base) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phnum > SEGMENTS_MAX ||
	    header->e_phentsize != sizeof(Elf64_Phdr) ||
	    !read_at(rebuild->source, rebuild->segments, header->e_phnum * sizeof(Elf64_Phdr),
		     base + header->e_phoff))
		return false;
	for_each_segment(segment, rebuild)
	{
		if (segment->p_type == PT_LOAD) {
			rebuild->bias = rebuild->from_memory
						? base + segment->p_offset - segment->p_vaddr
						: 0;
			return true;
		}
	}
	return false;
}

static bool copy_segment(struct rebuild *rebuild, const Elf64_Phdr *segment, uint64_t *budget)
{
	uint64_t from = rebuild->from_memory ? segment->p_vaddr + rebuild->bias : segment->p_offset;
	AUTO_FREE char *block = mem_alloc(BLOCK, 1);

	if (segment->p_filesz > *budget || segment->p_offset > 16 * IMAGE_MAX)
		return false;
	*budget -= segment->p_filesz;
	for (uint64_t done = 0; done < segment->p_filesz; done += BLOCK) {
		size_t size = MIN(BLOCK, segment->p_filesz - done);

		if (!read_at(rebuild->source, block, size, from + done) ||
		    !write_at(rebuild->copy, block, size, segment->p_offset + done))
			return false;
	}
	rebuild->size = MAX(rebuild->size, segment->p_offset + segment->p_filesz);
	return true;
}

/* A process's variables are not needed, and are left out. */
static bool copy_segments(struct rebuild *rebuild)
{
	uint64_t budget = IMAGE_MAX;

	for_each_segment(segment, rebuild)
	{
		bool is_data = rebuild->from_memory && (segment->p_flags & (PF_W | PF_X)) == PF_W;

		if ((segment->p_type == PT_DYNAMIC || (segment->p_type == PT_LOAD && !is_data)) &&
		    !copy_segment(rebuild, segment, &budget))
			return false;
	}
	return true;
}

/* Returns its number. */
static uint32_t add_section(struct rebuild *rebuild, const char *name, Elf64_Shdr section)
{
	section.sh_name = (uint32_t)rebuild->section_names.count;
	buffer_add(&rebuild->section_names, name, strlen(name) + 1);
	vec_push(&rebuild->sections, section);
	return (uint32_t)rebuild->sections.count - 1;
}

static Elf64_Shdr loaded_section(const struct rebuild *rebuild, uint32_t type, uint64_t address,
				 uint64_t size)
{
	return (Elf64_Shdr){ .sh_type = type,
			     .sh_flags = SHF_ALLOC,
			     .sh_addr = address,
			     .sh_offset = offset_of(rebuild, address),
			     .sh_size = size,
			     .sh_addralign = 1 };
}

/* .eh_frame_hdr starts with a version, three encodings, and the distance to .eh_frame. */
static void add_eh_frame(struct rebuild *rebuild, const Elf64_Phdr *index)
{
	enum {
		PCREL_SDATA4 = 0x1b
	};
	struct {
		uint8_t version, encodings[3];
		int32_t distance;
	} start;

	if (!read_at(rebuild->copy, &start, sizeof(start), index->p_offset) ||
	    start.encodings[0] != PCREL_SDATA4)
		return;

	uint64_t address = index->p_vaddr + 4 + (uint64_t)(int64_t)start.distance;
	const Elf64_Phdr *home = segment_at(rebuild, address);

	if (!home)
		return;
	add_section(rebuild, ".eh_frame_hdr",
		    loaded_section(rebuild, SHT_PROGBITS, index->p_vaddr, index->p_filesz));
	add_section(rebuild, ".eh_frame",
		    loaded_section(rebuild, SHT_PROGBITS, address,
				   home->p_vaddr + home->p_filesz - address));
}

/* The value of a tag in the dynamic segment, or 0. */
static uint64_t dynamic_value(const struct rebuild *rebuild, const Elf64_Phdr *dynamic, int64_t tag)
{
	Elf64_Dyn entry;

	for (size_t i = 0; i < MIN(dynamic->p_filesz / sizeof(entry), DYNAMIC_MAX); i++) {
		if (!read_at(rebuild->copy, &entry, sizeof(entry),
			     dynamic->p_offset + i * sizeof(entry)) ||
		    !entry.d_tag)
			break;
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	}
	return 0;
}

/* glibc's loader has added the bias to these in memory, and musl's has not. */
static uint64_t dynamic_address(const struct rebuild *rebuild, const Elf64_Phdr *dynamic,
				int64_t tag)
{
	uint64_t value = dynamic_value(rebuild, dynamic, tag);

	return !value || segment_at(rebuild, value) ? value : value - rebuild->bias;
}

/* The last symbol ends the chain that starts latest. */
static uint32_t count_by_gnu_hash(const struct rebuild *rebuild, uint64_t offset)
{
	struct {
		uint32_t buckets, first_symbol, filter_words, shift;
	} table;
	uint32_t last = 0, hash = 0;

	if (!read_at(rebuild->copy, &table, sizeof(table), offset) || table.buckets > SYMBOLS_MAX)
		return 0;
	offset += sizeof(table) + 8 * (uint64_t)table.filter_words;

	AUTO_FREE uint32_t *buckets = mem_alloc(table.buckets, 4);

	if (!read_at(rebuild->copy, buckets, 4 * (size_t)table.buckets, offset))
		return 0;
	for (size_t i = 0; i < table.buckets; i++)
		last = MAX(last, buckets[i]);
	if (last < table.first_symbol)
		return 0;
	offset += 4 * (uint64_t)table.buckets;
	while (last < SYMBOLS_MAX && !(hash & 1) &&
	       read_at(rebuild->copy, &hash, 4, offset + 4 * (uint64_t)(last - table.first_symbol)))
		last++;
	return last;
}

/* Only the hash tables say how many symbols there are. */
static uint32_t count_symbols(const struct rebuild *rebuild, const Elf64_Phdr *dynamic)
{
	uint64_t gnu = dynamic_address(rebuild, dynamic, DT_GNU_HASH);
	uint64_t classic = dynamic_address(rebuild, dynamic, DT_HASH);
	uint32_t count = 0;

	if (gnu)
		count = count_by_gnu_hash(rebuild, offset_of(rebuild, gnu));
	else if (classic && !read_at(rebuild->copy, &count, 4, offset_of(rebuild, classic) + 4))
		count = 0;
	return MIN(count, SYMBOLS_MAX);
}

/* The symbols still have the numbers of the old sections. Those so far are the code's. */
static bool renumber_symbols(const struct rebuild *rebuild, const Elf64_Shdr *table)
{
	AUTO_FREE Elf64_Sym *symbols = mem_alloc(table->sh_size, 1);

	if (!read_at(rebuild->copy, symbols, table->sh_size, table->sh_offset))
		return false;
	for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++) {
		bool is_defined =
			symbols[i].st_shndx && ELF64_ST_TYPE(symbols[i].st_info) != STT_NOTYPE;

		symbols[i].st_shndx = SHN_UNDEF;
		vec_for_each(section, &rebuild->sections)
			if (is_defined && section->sh_flags & SHF_EXECINSTR &&
			    symbols[i].st_value - section->sh_addr < section->sh_size)
				symbols[i].st_shndx = (uint16_t)(section - rebuild->sections.at);
	}
	return write_at(rebuild->copy, symbols, table->sh_size, table->sh_offset);
}

static void add_symbols(struct rebuild *rebuild, const Elf64_Phdr *dynamic)
{
	Elf64_Shdr strings =
		loaded_section(rebuild, SHT_STRTAB, dynamic_address(rebuild, dynamic, DT_STRTAB),
			       dynamic_value(rebuild, dynamic, DT_STRSZ));
	Elf64_Shdr symbols =
		loaded_section(rebuild, SHT_DYNSYM, dynamic_address(rebuild, dynamic, DT_SYMTAB),
			       count_symbols(rebuild, dynamic) * sizeof(Elf64_Sym));

	if (!strings.sh_offset || !symbols.sh_offset || !renumber_symbols(rebuild, &symbols))
		return;
	symbols.sh_entsize = sizeof(Elf64_Sym);
	symbols.sh_link = add_section(rebuild, ".dynstr", strings);
	add_section(rebuild, ".dynsym", symbols);
}

static void add_sections(struct rebuild *rebuild)
{
	const Elf64_Phdr *dynamic = NULL, *eh_frame_index = NULL;

	add_section(rebuild, "", (Elf64_Shdr){ 0 });
	for_each_segment(segment, rebuild)
	{
		Elf64_Shdr code =
			loaded_section(rebuild, SHT_PROGBITS, segment->p_vaddr, segment->p_filesz);

		code.sh_flags |= SHF_EXECINSTR;
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			add_section(rebuild, ".text", code);
		dynamic = segment->p_type == PT_DYNAMIC ? segment : dynamic;
		eh_frame_index = segment->p_type == PT_GNU_EH_FRAME ? segment : eh_frame_index;
	}
	if (dynamic)
		add_symbols(rebuild, dynamic);
	if (eh_frame_index)
		add_eh_frame(rebuild, eh_frame_index);
}

static bool write_headers(struct rebuild *rebuild)
{
	Elf64_Ehdr *header = &rebuild->header;
	size_t segments_size = header->e_phnum * sizeof(Elf64_Phdr);
	const struct buffer *names = &rebuild->section_names;

	header->e_shstrndx = (uint16_t)add_section(
		rebuild, ".shstrtab",
		(Elf64_Shdr){ .sh_type = SHT_STRTAB, .sh_offset = rebuild->size });
	rebuild->sections.at[header->e_shstrndx].sh_size = names->count;
	header->e_shnum = (uint16_t)rebuild->sections.count;
	header->e_shentsize = sizeof(Elf64_Shdr);
	header->e_phoff = roundup(rebuild->size + names->count, 8);
	header->e_shoff = header->e_phoff + segments_size;
	/* The loader ignores these, and libelf does not. */
	header->e_ident[EI_DATA] = ELFDATA2LSB;
	header->e_ident[EI_VERSION] = EV_CURRENT;
	return write_at(rebuild->copy, names->at, names->count, rebuild->size) &&
	       write_at(rebuild->copy, rebuild->segments, segments_size, header->e_phoff) &&
	       write_at(rebuild->copy, rebuild->sections.at, header->e_shnum * sizeof(Elf64_Shdr),
			header->e_shoff) &&
	       write_at(rebuild->copy, header, sizeof(*header), 0);
}

static int rebuild_from(int source, bool from_memory, uint64_t base)
{
	struct rebuild rebuild = { .source = source, .copy = -1, .from_memory = from_memory };

	if (read_headers(&rebuild, base))
		rebuild.copy = memfd_create("rebuilt", MFD_CLOEXEC);

	bool copied = rebuild.copy >= 0 && copy_segments(&rebuild);

	if (copied)
		add_sections(&rebuild);
	if (!copied || !write_headers(&rebuild))
		file_close_at(&rebuild.copy);
	vec_free(&rebuild.sections);
	vec_free(&rebuild.section_names);
	return rebuild.copy;
}

int rebuild_from_file(int fd)
{
	return rebuild_from(fd, false, 0);
}

/*
 * The address of the ELF header, or 0. A file that was overwritten changes in memory too, so it
 * must have been deleted, or have a build id to check.
 */
static uint64_t find_header(const struct process_maps *maps, const struct mapped_file *mapped)
{
	const struct mapping *wanted = mapped->mapping, *first = NULL;

	vec_for_each(map, &maps->all) {
		const struct mapping *mapping = &map->mapping;

		/* lld's segments can share the file's first page. */
		if (mapping->inode && !mapping->file_offset &&
		    (!first || first->inode != mapping->inode))
			first = mapping;
		if (wanted->start - mapping->start >= mapping->length)
			continue;

		bool is_same =
			wanted->build_id_size || (mapping->inode == wanted->inode &&
						  text_ends_with(mapping->path, " (deleted)"));

		return first && first->inode == mapping->inode && is_same ? first->start : 0;
	}
	return 0;
}

int rebuild_from_process(const struct mapped_file *mapped)
{
	AUTO_CLOSE int memory = process_open_memory(mapped->tid);
	CLEANUP(process_maps_deinit) struct process_maps maps = { 0 };

	if (memory >= 0)
		process_maps_read(&maps, mapped->tid);

	uint64_t base = find_header(&maps, mapped);
	int copy = base ? rebuild_from(memory, true, base) : -1;

	if (copy >= 0 && mapped->mapping->build_id_size && !locate_matches(copy, mapped))
		file_close_at(&copy);
	return copy;
}
