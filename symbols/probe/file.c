// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/probe/file.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/go.h"
#include "symbols/elf/image_names.h"
#include "symbols/files/debugfile.h"

static char *read_interpreter(Elf *elf, int fd)
{
	char path[PATH_MAX];
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		ssize_t size = header.p_type == PT_INTERP
				       ? pread(fd, path, sizeof(path), (off_t)header.p_offset)
				       : 0;

		if (size > 0)
			return mem_strndup(path, (size_t)size);
	}
	return NULL;
}

struct probe_file *probe_file_create(int fd, const char *path)
{
	struct probe_file *file = mem_new(struct probe_file);

	elf_version(EV_CURRENT);

	AUTO_IMAGE Elf *elf = image_open(fd);

	file->fd = fd;
	file->path = mem_strdup(path);
	image_read_layout(elf, &file->layout);
	if (!file->layout.segments.count || file->layout.arch != ARCH_HOST ||
	    fstat(fd, &file->status)) {
		probe_file_destroy(file);
		return NULL;
	}
	file->interpreter = read_interpreter(elf, fd);
	return file;
}

void probe_file_destroy(struct probe_file *file)
{
	probe_file_unload(file);
	file_close_at(&file->fd);
	vec_free(&file->layout.segments);
	free(file->interpreter);
	free(file->path);
	free(file);
}

int probe_file_open_debug(const struct probe_file *file)
{
	AUTO_IMAGE Elf *elf = image_open(file->fd);

	return elf ? debugfile_find(elf, &(struct debugfile_origin){ -1, file->path }, NULL) : -1;
}

#define vec_copy(to, from)                                                     \
	((to)->at = mem_copy((from)->at, (from)->count * sizeof(*(from)->at)), \
	 (to)->count = (to)->capacity = (from)->count)

void probe_file_load(struct probe_file *file)
{
	if (file->is_loaded)
		return;

	AUTO_IMAGE Elf *elf = image_open(file->fd);
	struct go_table *go = go_table_read(elf, &file->aliases);

	file->is_loaded = true;
	file->is_go = go;
	go_table_destroy(go);
	if (!image_names_add(elf, &file->aliases)) {
		AUTO_CLOSE int debug_fd = probe_file_open_debug(file);
		AUTO_IMAGE Elf *debug = image_open(debug_fd);

		file->is_stripped = !image_names_add(debug, &file->aliases) && !file->is_go;
	}
	vec_copy(&file->names.entries, &file->aliases.entries);
	vec_copy(&file->names.names, &file->aliases.names);
	vec_copy(&file->names.files, &file->aliases.files);
	symtab_sort(&file->names);
}

void probe_file_unload(struct probe_file *file)
{
	symtab_deinit(&file->aliases);
	symtab_deinit(&file->names);
	file->is_loaded = false;
}

uint64_t probe_file_offset(const struct probe_file *file, uint64_t address)
{
	const struct layout_segment *segment = layout_find(&file->layout, address);

	return segment ? segment->offset + address - segment->address : 0;
}

size_t probe_file_read(const struct probe_file *file, uint64_t address, void *bytes, size_t size)
{
	const struct layout_segment *segment = layout_find(&file->layout, address);
	ssize_t got = segment ? pread(file->fd, bytes,
				      MIN(size, segment->address + segment->size - address),
				      (off_t)probe_file_offset(file, address))
			      : 0;

	return (size_t)MAX(got, 0);
}

static bool has_symbol(const struct probe_file *file,
		       bool (*is_wanted)(const GElf_Sym *symbol, const char *name, uint64_t value),
		       uint64_t value)
{
	AUTO_IMAGE Elf *elf = image_open(file->fd);
	GElf_Shdr header;
	GElf_Sym symbol;

	image_for_each_section(section, &header, elf) {
		Elf_Data *data = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM
					 ? image_data(section)
					 : NULL;

		for (int i = 1; gelf_getsym(data, i, &symbol); i++)
			if (is_wanted(&symbol,
				      elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", value))
				return true;
	}
	return false;
}

/* The C library defines these for others. A static program has only those that it uses. */
static bool is_loader_call(const GElf_Sym *symbol, const char *name, uint64_t is_static)
{
	static const char *const calls[] = { "dlopen",	    "dlmopen", "execl",
					     "execv",	    "fexecve", "system",
					     "posix_spawn", "popen",   "syscall.forkExec" };

	for (size_t i = 0; (is_static || symbol->st_shndx == SHN_UNDEF) && i < ARRAY_SIZE(calls);
	     i++)
		if (text_starts_with(name, calls[i]))
			return true;
	return false;
}

bool probe_file_loads_code(const struct probe_file *file)
{
	return has_symbol(file, is_loader_call, !file->interpreter && !strstr(file->path, ".so"));
}

static bool is_indirect(const GElf_Sym *symbol, UNUSED const char *name, uint64_t address)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC && symbol->st_value == address;
}

bool probe_file_is_indirect(const struct probe_file *file, uint64_t address)
{
	return has_symbol(file, is_indirect, address);
}

bool probe_file_is_system_library(const struct probe_file *file)
{
	return (text_starts_with(file->path, "/usr/lib") || text_starts_with(file->path, "/lib")) &&
	       strstr(basename(file->path), ".so");
}
