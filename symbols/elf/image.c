// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/image.h"

#include <unistd.h>

#define PAGE_MIN (4 * KIB)
#define NOTES_MAX (64 * KIB)

/* libelf allocates by the counts in the header, which extended numbering makes unlimited. */
static bool image_header_is_sane(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.wide.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
		return header.narrow.e_phnum != PN_XNUM &&
		       (header.narrow.e_shnum || !header.narrow.e_shoff);
	return header.wide.e_phnum != PN_XNUM && (header.wide.e_shnum || !header.wide.e_shoff);
}

void image_hide(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return;
	header.sh_type = SHT_NOBITS;
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
}

Elf *image_open_whole(int fd)
{
	Elf *elf = fd >= 0 && image_header_is_sane(fd) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;

	if (elf_kind(elf) == ELF_K_ELF)
		return elf;
	elf_end(elf);
	return NULL;
}

Elf *image_open(int fd)
{
	Elf *elf = image_open_whole(fd);
	GElf_Shdr header;

	image_for_each_section(section, &header, elf)
		if (header.sh_size > IMAGE_SECTION_MAX)
			image_hide(section);
	return elf;
}

const char *image_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	image_for_each_section(section, header, elf)
		if (header->sh_type != SHT_NOBITS && header->sh_size &&
		    !strcmp(image_section_name(elf, header), name))
			return section;
	return NULL;
}

Elf_Data *image_data(Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr packed;

	if (!gelf_getshdr(section, &header))
		return NULL;
	if (header.sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(section, &packed) || packed.ch_size > IMAGE_SECTION_MAX ||
	     elf_compress(section, 0, 0) < 0))
		return NULL;

	Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}

uint8_t image_find_build_id(struct cursor notes, uint8_t id[BUILD_ID_MAX])
{
	while (notes.left) {
		uint64_t name_size = cursor_u32(&notes), size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const char *name = cursor_take(&notes, roundup(name_size, 4));
		const void *bytes = cursor_take(&notes, roundup(size, 4));

		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == 4 &&
		    !memcmp(name, "GNU", 4) && size <= BUILD_ID_MAX) {
			memcpy(id, bytes, size);
			return (uint8_t)size;
		}
	}
	return 0;
}

static enum arch image_arch(const GElf_Ehdr *header)
{
	bool wide = header->e_ident[EI_CLASS] == ELFCLASS64;

	switch (header->e_machine) {
	case EM_X86_64:
		return wide ? ARCH_X86_64 : ARCH_UNKNOWN;
	case EM_AARCH64:
		return wide ? ARCH_ARM64 : ARCH_UNKNOWN;
	case EM_386:
		return ARCH_I386;
	case EM_ARM:
		return ARCH_ARM32;
	default:
		return ARCH_UNKNOWN;
	}
}

void image_read_layout(Elf *elf, struct layout *layout)
{
	GElf_Ehdr header;
	GElf_Phdr segment;

	*layout = (struct layout){ 0 };
	if (!gelf_getehdr(elf, &header))
		return;
	layout->entry = header.e_entry;
	layout->arch = image_arch(&header);
	for (int i = 0; i < MIN(header.e_phnum, 256) && gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			vec_push(&layout->segments,
				 (struct layout_segment){ segment.p_offset, segment.p_vaddr,
							  segment.p_filesz,
							  segment.p_flags & PF_X });
		if (segment.p_type != PT_NOTE || layout->build_id_size)
			continue;

		Elf_Data *notes =
			elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
					     MIN(segment.p_filesz, NOTES_MAX), ELF_T_BYTE);

		if (notes)
			layout->build_id_size = image_find_build_id(
				cursor_over(notes->d_buf, notes->d_size), layout->build_id);
	}
}

const struct layout_segment *layout_find(const struct layout *layout, uint64_t address)
{
	vec_for_each(segment, &layout->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

/*
 * Segments share pages of the file, so a mapping touches its segment's neighbours too. Where it
 * could be either of two segments of code, the first is mapped first, and then tells the second.
 */
uint64_t layout_bias(const struct layout *layout, const struct mapping *mapping,
		     const uint64_t *earlier)
{
	uint64_t plain = mapping->start - mapping->file_offset, best = plain;
	int best_score = 0;

	vec_for_each(segment, &layout->segments) {
		uint64_t bias = plain + segment->offset - segment->address;
		uint64_t end = segment->offset + segment->size;
		int score = 1 + 4 * segment->executable + 2 * (earlier && bias == *earlier) +
			    (end + PAGE_MIN > mapping->file_offset + mapping->length);

		if (mapping->file_offset < end &&
		    segment->offset < mapping->file_offset + mapping->length &&
		    score > best_score) {
			best_score = score;
			best = bias;
		}
	}
	return best;
}
