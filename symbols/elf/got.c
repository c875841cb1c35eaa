// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/got.h"

#include "symbols/elf/demangle.h"

enum {
	SLOT_SIZE = 8
};

static struct got_target *slot_at(const struct got *got, uint64_t address)
{
	uint64_t index = (address - got->start) / SLOT_SIZE;

	return index < got->slots.count ? &got->slots.at[index] : NULL;
}

static void apply_relocations(struct got *got, Elf *elf, Elf_Data *relocations, Elf_Scn *symbols)
{
	Elf_Data *symbol_data = image_data(symbols);
	GElf_Shdr header = { 0 };
	GElf_Rela entry;

	gelf_getshdr(symbols, &header);
	for (int i = 0; gelf_getrela(relocations, i, &entry); i++) {
		struct got_target *target = slot_at(got, entry.r_offset);
		GElf_Sym symbol = { .st_value = entry.r_addend };

		if (!target || target->name)
			continue;
		if (GELF_R_SYM(entry.r_info))
			gelf_getsym(symbol_data, (int)GELF_R_SYM(entry.r_info), &symbol);

		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		target->address = symbol.st_value;
		if (!target->address && name && *name)
			target->name = demangle(name);
	}
}

void got_read(struct got *got, Elf *elf)
{
	GElf_Shdr header;
	const Elf_Data *data = image_data(image_section(elf, ".got", &header));

	if (!data)
		return;
	/* In a file at a fixed address, and with packed relocations, the slots are filled already.
	 */
	got->start = header.sh_addr;
	for (struct cursor bytes = cursor_over(data->d_buf, data->d_size); bytes.left;)
		vec_push(&got->slots, (struct got_target){ .address = cursor_u64(&bytes) });
	image_for_each_section(section, &header, elf) {
		if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
			apply_relocations(got, elf, image_data(section),
					  elf_getscn(elf, header.sh_link));
	}
}

void got_deinit(struct got *got)
{
	vec_for_each(target, &got->slots)
		free(target->name);
	vec_free(&got->slots);
}

struct got_target got_find(const struct got *got, uint64_t slot)
{
	return slot_at(got, slot) ? *slot_at(got, slot) : (struct got_target){ 0 };
}
