// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/guest.h"

#include <fcntl.h>
#include <xxhash.h>

#include "base/file.h"
#include "symbols/guest/sample.h"
#include "symbols/kernel/guest_slide.h"
#include "symbols/elf/image_names.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/module.h"

#define GUEST_FILE_MAX (256 * MIB)

enum {
	GUESTS_MAX = 1024
};

struct guest_file {
	char *vm; /* NULL for every guest */
	struct guest_names names;
};

struct guest {
	struct module module;
	const struct guest_names *names; /* or NULL */
	struct guest_slide slide;
};

struct guests {
	VEC(struct guest_file *) files;
	struct map running; /* by name and pid; each is held */
	struct guest_task_layouts *layouts;
};

struct guests *guests_create(void)
{
	struct guests *guests = mem_new(struct guests);

	guests->layouts = guest_task_layouts_create();
	return guests;
}

struct guest_task_layouts *symbols_guest_task_layouts(struct symbols *symbols)
{
	return symbols->guests->layouts;
}

static void guest_file_destroy(struct guest_file *file)
{
	symtab_deinit(&file->names.table);
	free(file->vm);
	free(file);
}

void guests_destroy(struct guests *guests)
{
	vec_for_each(file, &guests->files)
		guest_file_destroy(*file);
	vec_free(&guests->files);
	map_deinit(&guests->running);
	guest_task_layouts_destroy(guests->layouts);
	free(guests);
}

static bool read_listing(int fd, const char *path, struct symtab *table, struct error *err)
{
	struct buffer text = { 0 };
	bool whole = file_read_all(fd, &text, GUEST_FILE_MAX) ||
		     error_errno(err, "cannot read guest symbols from %s", path);
	char *rest = whole ? buffer_text(&text) : NULL;
	bool is_hidden = rest && strstr(rest, "00000000 T ");
	struct kallsyms_line line;

	for (char *next; (next = strsep(&rest, "\r\n"));)
		if (kallsyms_parse(next, &line))
			kallsyms_add(table, &line, KERNEL_FUNCTION_MAX);
	vec_free(&text);
	if (whole && is_hidden && !table->entries.count)
		return error_set(err,
				 "the guest symbols in %s have no addresses; copy /proc/kallsyms "
				 "as root in the guest",
				 path);
	return whole;
}

static bool read_names(const char *path, struct guest_names *names, struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return error_errno(err, "cannot read guest symbols from %s", path);

	AUTO_IMAGE Elf *elf = image_open(fd);

	if (elf)
		image_names_add(elf, &names->table);
	else if (!read_listing(fd, path, &names->table, err))
		return false;
	if (!names->table.entries.count)
		return error_set(err,
				 "%s has no guest symbols; give a copy of the guest's "
				 "/proc/kallsyms, its System.map, or an unstripped vmlinux",
				 path);
	guest_names_finish(names);
	return true;
}

bool symbols_add_guest(struct symbols *symbols, const char *vm, const char *path, struct error *err)
{
	struct guest_file *file = mem_new(struct guest_file);

	if (!read_names(path, &file->names, err)) {
		guest_file_destroy(file);
		return false;
	}
	file->vm = vm ? mem_strdup(vm) : NULL;
	vec_push(&symbols->guests->files, file);
	return true;
}

static struct symbol guest_symbol(struct module *module, uint64_t offset)
{
	struct guest *guest = (struct guest *)module;
	struct symbol symbol = { .start = offset };
	uint64_t slide;

	if (!guest->names)
		return symbol;

	enum slide_state state = guest_slide_get(&guest->slide, guest->names, offset, &slide);
	const struct symtab_entry *entry =
		state == SLIDE_UNKNOWN ? NULL : symtab_find(&guest->names->table, offset - slide);

	if (entry)
		symbol = (struct symbol){ symtab_name(&guest->names->table, entry),
					  entry->start + slide, entry->size, false };
	symbol.provisional = state != SLIDE_KNOWN;
	if (state == SLIDE_UNKNOWN)
		module_advise(module, MODULE_NO_SYMBOLS,
			      "the guest's kernel has moved (KASLR) and the samples do not show "
			      "where to: give a copy of its /proc/kallsyms");
	else if (entry)
		module_clear_advice(module);
	return symbol;
}

static void guest_deinit(struct module *module)
{
	guest_slide_deinit(&((struct guest *)module)->slide);
}

/* A file for this very VM goes before one for all. */
static const struct guest_names *guests_find_names(const struct guests *guests, const char *vm,
						   uint32_t pid)
{
	AUTO_FREE char *number = mem_printf("%u", pid);
	const struct guest_names *names = NULL;

	vec_for_each(slot, &guests->files) {
		const struct guest_file *file = *slot;

		if (!file->vm)
			names = &file->names;
		else if (!strcasecmp(file->vm, vm) || !strcmp(file->vm, number))
			return &file->names;
	}
	return names;
}

static struct guest *guests_add(struct symbols *symbols, const char *vm, uint32_t pid, uint64_t key)
{
	static const struct module_ops ops = { .symbol = guest_symbol, .deinit = guest_deinit };
	struct guests *guests = symbols->guests;
	struct guest *guest = module_create(symbols, sizeof(*guest), &ops, MODULE_GUEST, "[guest]");

	/* Nothing tells of a VM's end. Those that still run come back with their next sample. */
	if (guests->running.count == GUESTS_MAX) {
		map_for_each(slot, &guests->running)
			module_release(slot->pointer);
		map_deinit(&guests->running);
	}
	guest->names = guests_find_names(guests, vm, pid);
	if (!guest->names)
		module_advise(&guest->module, MODULE_NO_SYMBOLS,
			      "for names, copy the guest's /proc/kallsyms and pass "
			      "--guest-symbols [VM=]FILE");
	module_hold(&guest->module);
	map_put_pointer(&guests->running, key, guest);
	return guest;
}

struct frame symbols_guest_frame(struct symbols *symbols, const char *vm, uint32_t pid,
				 uint64_t address)
{
	const char *name = vm ? vm : "";
	uint64_t key = XXH3_64bits_withSeed(name, strlen(name), pid);
	struct guest *guest = map_get_pointer(&symbols->guests->running, key);

	if (!guest)
		guest = guests_add(symbols, name, pid, key);
	if (guest->names)
		guest_slide_observe(&guest->slide, guest->names, address);
	return (struct frame){ &guest->module, address };
}
