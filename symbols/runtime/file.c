// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks into the ELF file that holds a runtime. */
#include "symbols/runtime/file.h"

struct symbol_search {
	const char *prefix;
	void (*found)(void *context, const char *name, uint64_t address, uint64_t size);
	void *context;
};

static void search_table(Elf *elf, unsigned type, const struct symbol_search *search)
{
	size_t length = strlen(search->prefix);
	GElf_Shdr header;
	GElf_Sym symbol;

	image_for_each_section(section, &header, elf) {
		Elf_Data *data = header.sh_type == type ? image_data(section) : NULL;

		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			const char *name = symbol.st_shndx != SHN_UNDEF
						   ? elf_strptr(elf, header.sh_link, symbol.st_name)
						   : NULL;

			if (name && !strncmp(name, search->prefix, length))
				search->found(search->context, name, symbol.st_value,
					      symbol.st_size);
		}
	}
}

void runtime_file_symbols(const struct runtime_file *file, const char *prefix,
			  void (*found)(void *context, const char *name, uint64_t address,
					uint64_t size),
			  void *context)
{
	struct symbol_search search = { prefix, found, context };

	search_table(file->elf, SHT_DYNSYM, &search);
	search_table(file->elf, SHT_SYMTAB, &search);
}

struct exact_name {
	const char *name;
	uint64_t address;
};

static void keep_exact(void *context, const char *name, uint64_t address, uint64_t size UNUSED)
{
	struct exact_name *exact = context;

	if (!strcmp(name, exact->name))
		exact->address = address;
}

static uint64_t find_in_table(Elf *elf, unsigned type, const char *name)
{
	struct exact_name exact = { .name = name };

	search_table(elf, type, &(struct symbol_search){ name, keep_exact, &exact });
	return exact.address;
}

uint64_t runtime_file_export(const struct runtime_file *file, const char *name)
{
	return find_in_table(file->elf, SHT_DYNSYM, name);
}

uint64_t runtime_file_symbol(const struct runtime_file *file, const char *name)
{
	return runtime_file_export(file, name) ?: find_in_table(file->elf, SHT_SYMTAB, name);
}

bool runtime_file_read(const struct runtime_file *file, uint64_t address, void *into, size_t size)
{
	GElf_Shdr header;

	memset(into, 0, size);
	image_for_each_section(section, &header, file->elf) {
		uint64_t inside = address - header.sh_addr;

		if (!(header.sh_flags & SHF_ALLOC) || header.sh_flags & SHF_TLS ||
		    inside >= header.sh_size || size > header.sh_size - inside)
			continue;
		if (header.sh_type == SHT_NOBITS)
			return true;

		/* Only these bytes are read, and not the whole section. */
		const Elf_Data *data = elf_getdata_rawchunk(
			file->elf, (int64_t)(header.sh_offset + inside), size, ELF_T_BYTE);

		if (data)
			memcpy(into, data->d_buf, size);
		return data;
	}
	return false;
}
