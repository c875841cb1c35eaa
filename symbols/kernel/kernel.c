// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/kernel.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/elf/image.h"
#include "symbols/kernel/cache.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/extents.h"
#include "symbols/files/locate.h"
#include "symbols/module.h"
#include "symbols/files/path.h"

/* How soon to look for changes, for an address in nothing known and for one in a known part. */
#define CHECK_STRANGE (100 * MSEC)
#define CHECK_FAMILIAR (2 * SEC)
/* Reading kallsyms takes a tenth of a second: looking may have one part in so many of our time. */
#define CHECK_SHARE 50
#define TRAMPOLINE_MAX (4 * KIB)

struct kernel {
	struct symbols *symbols;
	struct module *core;
	VEC(struct module *) parts; /* "[ext4]", "[bpf]" */
	struct kernel_image image;
	struct symtab part_names;
	struct kernel_extents extents; /* of the parts */
	uint64_t fingerprint;	       /* of those */
	uint64_t next_check, next_reload;
	uint64_t next_search; /* for an unknown address; put off only by a search that fails */
	bool lacks_parts;     /* the cache served, and `part_names` has never been read */
	bool is_stale;	      /* they have changed since `part_names` was read */
	bool loaded;

	/* Offline: a symbol whose address was recorded, and how far it lies from there now. */
	char *anchor;
	uint64_t anchor_address, recorded_end, shift;
	bool is_other_build;
};

static void kernel_add_core_line(struct kernel *kernel, const struct kallsyms_line *line)
{
	kallsyms_add(&kernel->image.names, line, KERNEL_FUNCTION_MAX);
	if (line->name[0] != '_')
		return;
	if (!strcmp(line->name, "_text"))
		kernel->image.text = line->address;
	if (!strcmp(line->name, "_stext"))
		kernel->image.stext = line->address;
	if (!strcmp(line->name, "_etext"))
		kernel->image.etext = line->address;
	if (kernel->anchor && !strcmp(line->name, kernel->anchor))
		kernel->shift = line->address - kernel->anchor_address;
}

/*
 * Takes over `fd`. It reads the core's lines the first time, and those inside `parts`. False if it
 * did not get to the end.
 */
static bool kernel_read_kallsyms(struct kernel *kernel, int fd, const struct kernel_extents *parts)
{
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	struct kallsyms_line line;
	char text[1024];

	symtab_deinit(&kernel->part_names);
	while (file && fgets_unlocked(text, sizeof(text), file)) {
		if (!kallsyms_parse(text, &line))
			continue;

		const struct kernel_extent *part = kernel_extents_find(parts, line.address);

		if (!*line.module && !kernel->loaded)
			kernel_add_core_line(kernel, &line);
		else if (part && !strcmp(part->name, line.module))
			kallsyms_add(&kernel->part_names, &line, part->end - line.address);
		else if (*line.module && strstr(line.name, "_trampoline") && !kernel->anchor)
			kallsyms_add(&kernel->part_names, &line, TRAMPOLINE_MAX);
	}

	bool is_whole = file && !ferror(file);

	if (file)
		fclose(file);
	symtab_sort(&kernel->part_names);
	return is_whole;
}

/* Takes over `fd`. Returns whether the cache served, which leaves the parts' names unread. */
static bool kernel_read_image(struct kernel *kernel, int fd, const struct kernel_extents *parts)
{
	const char *anchor = kernel->anchor ?: "_text";
	bool is_text = !strcmp(anchor, "_text");
	uint64_t key = is_text || !strcmp(anchor, "_stext") ? kernel_cache_key(fd) : 0;

	if (kernel_cache_load(&kernel->image, key)) {
		uint64_t address = is_text ? kernel->image.text : kernel->image.stext;

		if (kernel->anchor && address)
			kernel->shift = address - kernel->anchor_address;
		close(fd);
		return true;
	}

	bool is_whole = kernel_read_kallsyms(kernel, fd, parts);

	symtab_sort(&kernel->image.names);
	if (is_whole && kernel->image.etext)
		kernel_cache_save(&kernel->image, key);
	return false;
}

static void kernel_load_running(struct kernel *kernel)
{
	kernel->fingerprint = kernel_extents_read(&kernel->extents);
	kernel->is_stale = kernel->lacks_parts =
		kernel_read_image(kernel, path_open("/proc/kallsyms"), &kernel->extents);
	if (!kernel->image.names.entries.count)
		module_advise(kernel->core, MODULE_NO_SYMBOLS,
			      "/proc/kallsyms hides its addresses: run with sudo");
}

/* For the running build, /proc/kallsyms comes before perf's copy because it can be cached. */
static int kernel_open_recorded(const struct kernel *kernel)
{
	int running = kernel->anchor && !kernel->is_other_build ? path_open("/proc/kallsyms") : -1;
	int copy = kernel_cache_key(running)
			   ? -1
			   : locate_in_perf_cache(kernel->core->build_id, "kallsyms");

	if (copy < 0)
		return running;
	file_close_at(&running);
	return copy;
}

static void kernel_load_recorded(struct kernel *kernel)
{
	kernel_read_image(kernel, kernel_open_recorded(kernel), &(struct kernel_extents){ 0 });
	/* Without a build id, the size of the code tells builds apart. */
	if (!*kernel->core->build_id)
		kernel->is_other_build =
			kernel->recorded_end + kernel->shift != kernel->image.etext;
	if (kernel->image.etext && (*kernel->core->build_id || !kernel->is_other_build))
		return;
	kernel->image.stext = kernel->image.etext = 0;
	symtab_deinit(&kernel->image.names);
	module_advise(
		kernel->core, MODULE_NO_SYMBOLS,
		"for names, run sampletop convert as root under the kernel that was recorded");
}

static void kernel_load(struct kernel *kernel)
{
	if (kernel->symbols->options.offline)
		kernel_load_recorded(kernel);
	else
		kernel_load_running(kernel);
	kernel->loaded = true;
}

/* Recorded modules get names only if they still lie where they did. */
static void kernel_load_recorded_parts(struct kernel *kernel)
{
	struct kernel_extents running = { 0 };
	size_t kept = 0;

	if (!kernel->is_other_build)
		kernel_extents_read(&running);
	vec_for_each(part, &running) {
		const struct kernel_extent *then =
			kernel_extents_find(&kernel->extents, part->start);

		if (then && then->start == part->start && !strcmp(then->name, part->name))
			running.at[kept++] = *part;
	}
	running.count = kept;
	if (kept)
		kernel_read_kallsyms(kernel, path_open("/proc/kallsyms"), &running);
	vec_free(&running);
}

/* When work that began at this CPU time may be done again. */
static uint64_t next_turn(uint64_t began)
{
	return clock_now() +
	       MAX(CHECK_STRANGE, CHECK_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began));
}

/* Notices modules and BPF programs that came or went. */
static void kernel_refresh(struct kernel *kernel, uint64_t address)
{
	bool is_familiar = kernel_extents_find(&kernel->extents, address);
	uint64_t now = clock_now(), began;

	if (kernel->symbols->options.offline) {
		if (!kernel->next_check)
			kernel_load_recorded_parts(kernel);
		kernel->next_check = UINT64_MAX;
		return;
	}
	if (now >= (is_familiar ? kernel->next_check + CHECK_FAMILIAR : kernel->next_search)) {
		began = clock_read(CLOCK_THREAD_CPUTIME_ID);

		uint64_t fingerprint = kernel_extents_read(&kernel->extents);

		kernel->is_stale |= fingerprint != kernel->fingerprint;
		kernel->fingerprint = fingerprint;
		kernel->next_check = next_turn(began);
		if (!kernel_extents_find(&kernel->extents, address))
			kernel->next_search = kernel->next_check;
	}
	if (kernel->is_stale && now >= kernel->next_reload) {
		began = clock_read(CLOCK_THREAD_CPUTIME_ID);
		kernel_read_kallsyms(kernel, path_open("/proc/kallsyms"), &kernel->extents);
		kernel->is_stale = false;
		kernel->next_reload = kernel->lacks_parts ? 0 : next_turn(began);
		kernel->lacks_parts = false;
	}
}

static struct symbol kernel_part_symbol(struct kernel *kernel, uint64_t address)
{
	if (kernel->is_stale)
		kernel_refresh(kernel, address);

	const struct kernel_extent *extent = kernel_extents_find(&kernel->extents, address);
	const struct symtab_entry *entry = symtab_find(&kernel->part_names, address);

	if (extent && *extent->function && (!entry || kernel->is_stale))
		return (struct symbol){ extent->function, extent->start,
					extent->end - extent->start, false };
	if (!entry)
		return (struct symbol){ .start = address, .provisional = kernel->is_stale };
	return (struct symbol){ symtab_name(&kernel->part_names, entry), entry->start, entry->size,
				false };
}

static struct symbol kernel_symbol(struct module *module, uint64_t offset)
{
	struct kernel *kernel = module->symbols->kernel;
	const struct symtab_entry *entry =
		module == kernel->core ? symtab_find(&kernel->image.names, offset + kernel->shift)
				       : NULL;

	if (!entry)
		return kernel_part_symbol(kernel, offset);
	return (struct symbol){ symtab_name(&kernel->image.names, entry),
				entry->start - kernel->shift, entry->size, false };
}

static void kernel_identify(struct module *module, struct symbol *symbol,
			    struct declaration *declaration)
{
	const struct kernel *kernel = module->symbols->kernel;

	if (module == kernel->core)
		symtab_identify(&kernel->image.names, symbol->start + kernel->shift, &symbol->name,
				declaration);
	else
		symtab_identify(&kernel->part_names, symbol->start, &symbol->name, declaration);
}

static struct module *kernel_add_module(struct kernel *kernel, const char *name)
{
	static const struct module_ops ops = { .symbol = kernel_symbol,
					       .identify = kernel_identify };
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

void symbols_load_kernel(struct symbols *symbols)
{
	if (!symbols->kernel->loaded)
		kernel_load(symbols->kernel);
}

struct frame symbols_kernel_frame(struct symbols *symbols, uint64_t address)
{
	struct kernel *kernel = symbols->kernel;

	symbols_load_kernel(symbols);
	if (address + kernel->shift - kernel->image.stext <
	    kernel->image.etext - kernel->image.stext)
		return (struct frame){ kernel->core, address };
	kernel_refresh(kernel, address);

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
	symtab_deinit(&kernel->image.names);
	symtab_deinit(&kernel->part_names);
	vec_free(&kernel->extents);
	vec_free(&kernel->parts);
	free(kernel->anchor);
	free(kernel);
}
