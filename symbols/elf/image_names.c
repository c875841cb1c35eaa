// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf/image_names.h"

#include <lzma.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "symbols/arch/arch.h"

#define MINI_DEBUG_INFO_MAX (128 * MIB)

enum {
	LOOK_AHEAD =
		8, /* symbols: their names lie in another order, so each would miss the cache */
	RELOCATIONS_AT_ONCE = 2048,
};

static enum symtab_rank symbol_rank(const GElf_Sym *symbol)
{
	if (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE)
		return RANK_LABEL;
	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return RANK_LOCAL;
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? RANK_WEAK : RANK_GLOBAL;
}

static void add_symbol(Elf *elf, const GElf_Sym *symbol, size_t strings, bool has_thumb,
		       struct symtab *table)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	uint64_t start = symbol->st_value & ~(uint64_t)has_thumb;
	GElf_Shdr home;

	if (type == STT_FILE)
		symtab_start_file(table, elf_strptr(elf, strings, symbol->st_name) ?: "");
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &home) ||
	    !(home.sh_flags & SHF_EXECINSTR) || start - home.sh_addr >= home.sh_size)
		return;

	const char *name = elf_strptr(elf, strings, symbol->st_name);

	/* Arm's marks for code and data, the assembler's own labels, and mold's names for stubs. */
	if (!name || name[0] == '$' || text_starts_with(name, ".L") ||
	    (!symbol->st_size && strstr(name, "$plt")))
		return;
	symtab_add(table, name, start,
		   symbol->st_size ? symbol->st_size : home.sh_addr + home.sh_size - start,
		   symbol_rank(symbol), !symbol->st_size);
}

static void add_table(Elf *elf, Elf_Data *data, size_t strings, bool has_thumb,
		      struct symtab *table)
{
	const Elf_Data *names = image_data(elf_getscn(elf, strings));
	GElf_Sym symbol;

	symtab_start_file(table, "");
	if (!data || !names)
		return;
	symtab_expect(table, data->d_size / sizeof(Elf32_Sym), names->d_size);
	for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
		GElf_Sym later;

		if (gelf_getsym(data, i + LOOK_AHEAD, &later) && later.st_name < names->d_size)
			__builtin_prefetch((const char *)names->d_buf + later.st_name);
		add_symbol(elf, &symbol, strings, has_thumb, table);
	}
}

static bool add_tables(Elf *elf, struct symtab *table)
{
	bool unstripped = false;
	GElf_Ehdr file;
	GElf_Shdr header;

	if (!gelf_getehdr(elf, &file))
		return false;
	image_for_each_section(section, &header, elf) {
		if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM)
			continue;
		add_table(elf, image_data(section), header.sh_link, file.e_machine == EM_ARM,
			  table);
		unstripped |= header.sh_type == SHT_SYMTAB;
	}
	return unstripped;
}

static bool unpack_xz(const Elf_Data *packed, int fd)
{
	lzma_stream stream = { .next_in = packed->d_buf, .avail_in = packed->d_size };
	lzma_ret status = lzma_stream_decoder(&stream, MINI_DEBUG_INFO_MAX, 0);
	uint8_t block[32 * KIB];

	while (status == LZMA_OK && stream.total_out < MINI_DEBUG_INFO_MAX) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = lzma_code(&stream, LZMA_FINISH);
		if (!file_write_all(fd, block, sizeof(block) - stream.avail_out))
			status = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

/* MiniDebugInfo is an ELF file, packed with xz, that has the symbols which .dynsym lacks. */
static bool add_mini_debug_info(Elf *elf, struct symtab *table)
{
	GElf_Shdr header;
	const Elf_Data *packed = image_data(image_section(elf, ".gnu_debugdata", &header));
	AUTO_CLOSE int fd = packed ? memfd_create("minidebuginfo", MFD_CLOEXEC) : -1;
	AUTO_IMAGE Elf *inner = fd >= 0 && unpack_xz(packed, fd) ? image_open(fd) : NULL;

	return add_tables(inner, table);
}

bool image_names_add(Elf *elf, struct symtab *table)
{
	return add_tables(elf, table) || add_mini_debug_info(elf, table);
}

/* What the dynamic linker puts in each slot of the GOT. */
struct targets {
	struct map by_slot;    /* a slot's address to a name */
	VEC(uint64_t) lazy;    /* the slots of .rela.plt, in order */
	VEC(char *) own_names; /* of indirect functions */
};

/* The name of what the dynamic linker puts in the slot, or NULL. */
static const char *targets_name(struct targets *targets, Elf *elf, const GElf_Shdr *header,
				const Elf64_Rela *entry, bool is_indirect,
				const struct symtab *table)
{
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	GElf_Shdr symbols_header;
	GElf_Sym symbol;

	if (is_indirect) {
		const struct symtab_entry *chooser = symtab_find(table, entry->r_addend);

		if (!chooser)
			return NULL;
		vec_push(&targets->own_names, mem_strdup(symtab_name(table, chooser)));
		return targets->own_names.at[targets->own_names.count - 1];
	}
	if (!gelf_getshdr(symbols, &symbols_header) ||
	    !gelf_getsym(image_data(symbols), (int)ELF64_R_SYM(entry->r_info), &symbol))
		return NULL;
	return elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
}

/* In pieces, because a large C++ library has megabytes of relocations, and few of them matter. */
static void targets_add(struct targets *targets, Elf *elf, int fd, const GElf_Shdr *header,
			const struct architecture *arch, const struct symtab *table)
{
	AUTO_FREE Elf64_Rela *entries = mem_resize(NULL, RELOCATIONS_AT_ONCE, sizeof(*entries));
	bool is_lazy = !strcmp(image_section_name(elf, header), ".rela.plt");

	for (uint64_t at = 0, size; at < header->sh_size; at += size) {
		size = MIN(header->sh_size - at, RELOCATIONS_AT_ONCE * sizeof(*entries));
		if (pread(fd, entries, size, (off_t)(header->sh_offset + at)) != (ssize_t)size)
			return;
		for (size_t i = 0; i < size / sizeof(*entries); i++) {
			uint32_t type = ELF64_R_TYPE(entries[i].r_info);
			bool is_indirect = type == arch->indirect_relocation;

			if (!is_lazy && !is_indirect && type != arch->slot_relocation)
				continue;

			const char *name =
				targets_name(targets, elf, header, &entries[i], is_indirect, table);

			if (name && *name)
				map_put_pointer(&targets->by_slot, entries[i].r_offset, name);
			if (is_lazy)
				vec_push(&targets->lazy, entries[i].r_offset);
		}
	}
}

static void add_stubs_of(const Elf_Data *code, uint64_t address, const struct architecture *arch,
			 const struct targets *targets, struct symtab *table)
{
	for (size_t at = 0; at < code->d_size;) {
		struct stub stub = arch->read_stub(
			cursor_over((const char *)code->d_buf + at, code->d_size - at),
			address + at);

		if (stub.by_index)
			stub.slot =
				stub.slot < targets->lazy.count ? targets->lazy.at[stub.slot] : 0;

		const char *name = map_get_pointer(&targets->by_slot, stub.slot);

		if (name) {
			AUTO_FREE char *full =
				mem_printf("%.*s@plt", (int)strcspn(name, "@"), name);

			symtab_add(table, full, address + at, stub.size, RANK_GLOBAL, false);
		}
		at += stub.size;
	}
}

void image_names_add_stubs(Elf *elf, int fd, enum arch arch_id, struct symtab *table)
{
	static const char *const homes[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };
	const struct architecture *arch = architecture_of(arch_id);
	struct targets targets = { 0 };
	GElf_Shdr header;

	if (!arch)
		return;
	image_for_each_section(section, &header, elf)
		if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
			targets_add(&targets, elf, fd, &header, arch, table);
	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		const Elf_Data *code = image_data(image_section(elf, homes[i], &header));

		if (code)
			add_stubs_of(code, header.sh_addr, arch, &targets, table);
		/* Lazy binding goes through the code before the first stub. */
		if (code && !i)
			symtab_add(table, "[binding]@plt", header.sh_addr, MIN(code->d_size, 32),
				   RANK_LABEL, true);
	}
	vec_for_each(name, &targets.own_names)
		free(*name);
	vec_free(&targets.own_names);
	vec_free(&targets.lazy);
	map_deinit(&targets.by_slot);
}
