// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/image.h"
#include "symbols/kallsyms.h"
#include "symbols/kernel_extents.h"
#include "symbols/locate.h"
#include "symbols/module.h"
#include "symbols/path.h"

#define CHECK_PERIOD (SEC / 2)
/* Reading kallsyms takes a tenth of a second: it may have one part in so many of our time. */
#define RELOAD_SHARE 20

struct kernel {
	struct symbols *symbols;
	struct module *core;
	VEC(struct module *) parts; /* "[ext4]", "[bpf]" */
	struct symtab core_names, part_names;
	uint64_t text_start, text_end;
	struct kernel_extents extents; /* of the parts */
	uint64_t fingerprint;	       /* of the extents that `part_names` goes with */
	uint64_t next_check;
	bool loaded;

	/* Offline: a symbol whose address was recorded, and how far it lies from there now. */
	char *anchor;
	uint64_t anchor_address, recorded_end, shift;
	bool is_other_build;
};

static void kernel_load_line(struct kernel *kernel, const struct kallsyms_line *line)
{
	if (*line->module) {
		const struct kernel_extent *extent =
			kernel_extents_find(&kernel->extents, line->address);

		if (extent && !strcmp(extent->name, line->module))
			kallsyms_add(&kernel->part_names, line, extent->end - line->address);
		return;
	}
	if (kernel->loaded)
		return;
	kallsyms_add(&kernel->core_names, line, KERNEL_FUNCTION_MAX);
	if (!strcmp(line->name, "_stext"))
		kernel->text_start = line->address;
	if (!strcmp(line->name, "_etext"))
		kernel->text_end = line->address;
	if (kernel->anchor && !strcmp(line->name, kernel->anchor))
		kernel->shift = line->address - kernel->anchor_address;
}

static void kernel_read_kallsyms(struct kernel *kernel)
{
	int fd = kernel->is_other_build ? locate_in_perf_cache(kernel->core->build_id, "kallsyms")
					: path_open("/proc/kallsyms");
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	struct kallsyms_line line;
	char text[1024];

	symtab_deinit(&kernel->part_names);
	while (file && fgets_unlocked(text, sizeof(text), file))
		if (kallsyms_parse(text, &line))
			kernel_load_line(kernel, &line);
	if (file)
		fclose(file);
	symtab_sort(&kernel->part_names);
}

/* Without a build id, the size of the code tells builds apart. */
static bool kernel_fits_recording(const struct kernel *kernel)
{
	return kernel->anchor && (*kernel->core->build_id ||
				  kernel->recorded_end + kernel->shift == kernel->text_end);
}

static void kernel_load(struct kernel *kernel)
{
	bool offline = kernel->symbols->options.offline;

	if (!offline)
		kernel->fingerprint = kernel_extents_read(&kernel->extents);
	kernel_read_kallsyms(kernel);
	symtab_sort(&kernel->core_names);
	kernel->loaded = true;
	if (!kernel->is_other_build && !kernel->core_names.entries.count) {
		module_advise(kernel->core, MODULE_NO_SYMBOLS,
			      "/proc/kallsyms hides its addresses: run with sudo, or set "
			      "kernel.kptr_restrict=0 and kernel.perf_event_paranoid=1");
	} else if (offline &&
		   (!kernel->core_names.entries.count || !kernel_fits_recording(kernel))) {
		kernel->text_start = kernel->text_end = 0;
		kernel->is_other_build = true;
		symtab_deinit(&kernel->core_names);
		module_advise(kernel->core, MODULE_NO_SYMBOLS,
			      "it was recorded under another kernel: run sampletop convert there");
	}
	/* After a reboot the modules lie elsewhere, each by its own distance. */
	if (offline && (!kernel->text_end || kernel->shift))
		symtab_deinit(&kernel->part_names);
}

/* Notices modules and BPF programs that came or went. */
static void kernel_refresh(struct kernel *kernel)
{
	uint64_t now = clock_now();

	if (kernel->symbols->options.offline || now < kernel->next_check)
		return;

	uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
	uint64_t fingerprint = kernel_extents_read(&kernel->extents);

	if (fingerprint != kernel->fingerprint)
		kernel_read_kallsyms(kernel);
	kernel->fingerprint = fingerprint;
	kernel->next_check =
		now +
		MAX(CHECK_PERIOD, RELOAD_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began));
}

static struct symbol kernel_symbol(struct module *module, uint64_t offset)
{
	struct kernel *kernel = module->symbols->kernel;
	bool is_core = module == kernel->core;
	const struct symtab *table = is_core ? &kernel->core_names : &kernel->part_names;
	uint64_t shift = is_core ? kernel->shift : 0;
	const struct symtab_entry *entry = symtab_find(table, offset + shift);

	if (!entry)
		return (struct symbol){ .start = offset };
	return (struct symbol){ symtab_name(table, entry), entry->start - shift, entry->size,
				false };
}

static struct module *kernel_add_module(struct kernel *kernel, const char *name)
{
	static const struct module_ops ops = { .symbol = kernel_symbol };
	struct module *module =
		module_create(kernel->symbols, sizeof(*module), &ops, MODULE_KERNEL, name);

	module_hold(module);
	return module;
}

static struct module *kernel_part(struct kernel *kernel, const char *name)
{
	vec_for_each(part, &kernel->parts)
		if (!strcmp((*part)->path, name))
			return *part;
	vec_push(&kernel->parts, kernel_add_module(kernel, name));
	return kernel->parts.at[kernel->parts.count - 1];
}

struct frame symbols_kernel_frame(struct symbols *symbols, uint64_t address)
{
	struct kernel *kernel = symbols->kernel;

	if (!kernel->loaded)
		kernel_load(kernel);
	if (address + kernel->shift - kernel->text_start < kernel->text_end - kernel->text_start)
		return (struct frame){ kernel->core, address };
	kernel_refresh(kernel);

	const struct kernel_extent *extent = kernel_extents_find(&kernel->extents, address);

	return (struct frame){ extent ? kernel_part(kernel, extent->name) : kernel->core, address };
}

static bool has_running_build_id(const struct mapping *mapping)
{
	AUTO_CLOSE int fd = path_open("/sys/kernel/notes");
	uint8_t notes[4 * KIB], id[BUILD_ID_MAX] = { 0 };
	ssize_t size = read(fd, notes, sizeof(notes));

	return image_find_build_id(cursor_over(notes, (size_t)MAX(size, 0)), id) &&
	       !memcmp(id, mapping->build_id, MIN(mapping->build_id_size, BUILD_ID_MAX));
}

/* "[kernel.kallsyms]_text" gives the address of _text as its file offset. */
void symbols_map_kernel(struct symbols *symbols, const struct mapping *mapping)
{
	struct kernel *kernel = symbols->kernel;

	if (!text_starts_with(mapping->path, "[kernel")) {
		kernel_extents_add_recorded(&kernel->extents, mapping);
		return;
	}

	const char *anchor = strchrnul(mapping->path, ']');

	if (kernel->anchor || kernel->loaded)
		return;
	kernel->anchor = mem_strdup(*anchor && anchor[1] ? anchor + 1 : "_text");
	kernel->anchor_address = mapping->file_offset ? mapping->file_offset : mapping->start;
	kernel->recorded_end = mapping->start + mapping->length;
	kernel->is_other_build = mapping->build_id_size && !has_running_build_id(mapping);
	module_set_build_id(kernel->core, mapping->build_id, mapping->build_id_size);
}

bool kernel_is_running(struct kernel *kernel)
{
	if (!kernel->symbols->options.offline)
		return true;
	if (kernel->anchor && !*kernel->core->build_id && !kernel->loaded)
		kernel_load(kernel);
	return kernel->anchor && !kernel->is_other_build;
}

struct kernel *kernel_create(struct symbols *symbols)
{
	struct kernel *kernel = mem_new(struct kernel);

	kernel->symbols = symbols;
	kernel->core = kernel_add_module(kernel, "[kernel]");
	return kernel;
}

void kernel_destroy(struct kernel *kernel)
{
	symtab_deinit(&kernel->core_names);
	symtab_deinit(&kernel->part_names);
	vec_free(&kernel->extents);
	vec_free(&kernel->parts);
	free(kernel->anchor);
	free(kernel);
}
