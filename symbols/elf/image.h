// SPDX-License-Identifier: GPL-2.0-or-later
/* ELF files from anywhere. They are read, never mapped, so one that shrinks raises no signal. */
#pragma once

#include <gelf.h>

#include "base/cursor.h"
#include "base/vec.h"
#include "symbols/types.h"

#define IMAGE_SECTION_MAX (512 * MIB)

struct layout_segment {
	uint64_t offset, address, size;
	bool executable;
};

/* What the program headers say. */
struct layout {
	VEC(struct layout_segment) segments;
	uint64_t entry;
	enum arch arch;
	uint8_t build_id[BUILD_ID_MAX], build_id_size;
};

/* NULL unless it is a sane ELF file. Sections larger than IMAGE_SECTION_MAX appear empty. */
Elf *image_open(int fd);
/* The same with every section, for a reader that leaves libelf the headers alone. */
Elf *image_open_whole(int fd);
/* Makes a section appear empty to whatever reads through this handle. */
void image_hide(Elf_Scn *section);
const char *image_section_name(Elf *elf, const GElf_Shdr *header);
/* The section of that name if it has contents, or NULL. */
Elf_Scn *image_section(Elf *elf, const char *name, GElf_Shdr *header);
/* Its contents, decompressed, which last as long as the handle; or NULL. */
Elf_Data *image_data(Elf_Scn *section);
void image_read_layout(Elf *elf, struct layout *layout);
/* Looks for a build id in ELF notes, and returns its size or 0. */
uint8_t image_find_build_id(struct cursor notes, uint8_t id[BUILD_ID_MAX]);

static inline void image_close_at(Elf **elf)
{
	elf_end(*elf);
}

#define AUTO_IMAGE CLEANUP(image_close_at)

#define image_for_each_section(section, header, elf)       \
	for (Elf_Scn * (section) = elf_nextscn(elf, NULL); \
	     (section) && gelf_getshdr(section, header); (section) = elf_nextscn(elf, section))

/* The segment that holds a link-time address in the file, or NULL. */
const struct layout_segment *layout_find(const struct layout *layout, uint64_t address);
/*
 * What to subtract from an address in the mapping to get its link-time address. `earlier` is that
 * of the file's mapping just below, or NULL.
 */
uint64_t layout_bias(const struct layout *layout, const struct mapping *mapping,
		     const uint64_t *earlier);
