// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/jit/jit.h"

#include <fnmatch.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/jit/formats.h"
#include "symbols/jit/owner.h"
#include "symbols/files/path.h"

#define ADDRESS_MASK (((uint64_t)1 << 48) - 1)
/* Code without a name is grouped in blocks of this size. */
#define NAMELESS_SPAN ((uint64_t)256)
/* How often a name that is missing makes us look at the files again. */
#define RETRY_PERIOD MSEC

enum {
	ANCESTORS_MAX = 4
};

struct jit {
	struct module module;
	struct jit *parent; /* held */
	unsigned ancestors;
	struct root *root;

	pthread_mutex_t lock; /* guards the rest */
	struct jit_owner owner;
	struct jit_table table;
	struct jit_file map, dump;
	uint64_t polled;     /* when the files were last read, or when the code was first mapped */
	uint64_t newest;     /* the time of the latest sample */
	uint64_t dump_until; /* how far the jitdump has been read */
	bool has_polled, has_left;
	bool refused; /* a map is there, but cannot be the process's */
	const char *runtime_advice;
	uint64_t uprobes_start, uprobes_size;
};

static const struct {
	const char *file, *advice;
} runtimes[] = {
	{ "node", "run node with --perf-basic-prof --interpreted-frames-native-stack" },
	{ "libnode.so*", "run node with --perf-basic-prof --interpreted-frames-native-stack" },
	{ "deno", "run deno with --v8-flags=--perf-basic-prof" },
	{ "libjvm.so", "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
		       "-XX:+DumpPerfMapAtExit, or run jcmd PID Compiler.perfmap" },
	{ "libcoreclr.so", "run dotnet with DOTNET_PerfMapEnabled=1" },
	{ "beam.smp", "run erl with +JPperf true" },
	{ "libruby*", "run ruby with --yjit-perf" },
	{ "libjulia*", "run julia with ENABLE_JITPROFILING=1" },
	{ "wasmtime", "run wasmtime with --profile=perfmap" },
};

const char *jit_advice_for(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++)
		if (!fnmatch(runtimes[i].file, basename(path), 0))
			return runtimes[i].advice;
	return NULL;
}

void jit_set_advice(struct jit *jit, const char *advice)
{
	jit->runtime_advice = advice;
}

void jit_set_uprobes(struct jit *jit, uint64_t start, uint64_t size)
{
	jit->uprobes_start = start;
	jit->uprobes_size = size;
}

static void jit_update_advice(struct jit *jit)
{
	if (jit->table.functions.count)
		module_clear_advice(&jit->module);
	else if (jit->refused)
		module_advise(
			&jit->module, MODULE_NO_SYMBOLS,
			"perf-%u.map was not used: it is another user's, or older than the process",
			jit->owner.inner_pid);
	else
		module_advise(&jit->module, MODULE_NO_SYMBOLS, "to name generated code, %s",
			      jit->runtime_advice
				      ? jit->runtime_advice
				      : "make the runtime write /tmp/perf-PID.map or a jitdump");
}

static bool is_same_file(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* Opens the map if it has appeared, or if another file has replaced it. */
static bool jit_open_new_map(struct jit *jit)
{
	char path[32];

	if (jit->map.fd < 0)
		jit_owner_identify(&jit->owner);
	snprintf(path, sizeof(path), "/tmp/perf-%u.map", jit->owner.inner_pid);

	int fd = path_open_no_link(root_fd(jit->root), path);
	bool is_new = fd >= 0 && !is_same_file(fd, jit->map.fd);

	if (is_new)
		jit_owner_identify(&jit->owner);
	jit->refused = is_new && !jit_owner_wrote(&jit->owner, fd);
	if (!is_new || jit->refused) {
		file_close_at(&fd);
		return false;
	}
	file_close_at(&jit->map.fd);
	jit->map = (struct jit_file){ .fd = fd };
	return true;
}

static void jit_poll_map(struct jit *jit, uint64_t since)
{
	uint64_t written =
		jit->module.symbols->options.offline ? 0 : jit_owner_write_time(jit->map.fd);

	jit_read_map(&jit->map, &jit->table, since ? MIN(since, written) : written, written);
}

/* A jitdump has times, so where there is one the map is not needed. */
static void jit_poll(struct jit *jit)
{
	bool offline = jit->module.symbols->options.offline;
	uint64_t now = clock_now(), from = jit->polled;

	jit->polled = now;
	jit->has_polled = true;
	if (jit->dump.fd >= 0) {
		jit->dump_until = offline ? jit->newest + SEC : now;
		jit_read_dump(&jit->dump, &jit->table, jit->dump_until);
		return;
	}
	if (jit->map.fd >= 0)
		jit_poll_map(jit, from);
	if (jit_open_new_map(jit))
		jit_poll_map(jit, from);
}

static bool jit_is_behind(const struct jit *jit, uint64_t time)
{
	if (jit->has_left)
		return false;
	if (jit->dump.fd >= 0)
		return time > jit->dump_until;
	return !jit->has_polled || (!jit->module.symbols->options.offline && time > jit->polled);
}

static struct jit_place jit_describe(struct jit *jit, const struct jit_function *function,
				     uint64_t address)
{
	uint64_t inside = address - function->start;
	struct jit_place place = {
		.frame = { &jit->module, address | (uint64_t)function->generation << 48 },
		.is_trampoline = function->size <= 32 && text_starts_with(function->name, "py::"),
		.has_eh_frame = function->eh_frame_size,
	};

	/* On x86-64 a trampoline ends with a `ret` of one byte. */
	place.at_edge = place.is_trampoline ? !inside || inside == function->size - 1 : inside < 8;
	return place;
}

struct jit_place jit_locate(struct jit *jit, uint64_t address, uint64_t time)
{
	struct jit_place place = { .frame = { &jit->module, address & ADDRESS_MASK } };
	const struct jit_function *function = NULL;

	for (struct jit *at = jit; at && !function; at = at->parent) {
		pthread_mutex_lock(&at->lock);
		at->newest = MAX(at->newest, time);
		if (jit_is_behind(at, time))
			jit_poll(at);
		function = jit_table_find(&at->table, address, time);
		if (function)
			place = jit_describe(at, function, address);
		pthread_mutex_unlock(&at->lock);
	}
	return place;
}

void *jit_copy_eh_frame(struct frame frame, size_t *size, uint64_t *offset_in_code,
			uint64_t *code_size)
{
	struct jit *jit = (struct jit *)frame.module;
	uint64_t address = frame.offset & ADDRESS_MASK;
	void *copy = NULL;

	pthread_mutex_lock(&jit->lock);

	const struct jit_function *function =
		jit_table_find_generation(&jit->table, address, (uint16_t)(frame.offset >> 48));

	if (function && function->eh_frame_size) {
		*size = function->eh_frame_size;
		*offset_in_code = address - function->start;
		*code_size = function->size;
		copy = memcpy(mem_alloc(*size, 1), function->eh_frame, *size);
	}
	pthread_mutex_unlock(&jit->lock);
	return copy;
}

static struct symbol jit_symbol(struct module *module, uint64_t offset)
{
	struct jit *jit = (struct jit *)module;
	uint64_t address = offset & ADDRESS_MASK;
	uint16_t generation = (uint16_t)(offset >> 48);

	if (address - jit->uprobes_start < jit->uprobes_size)
		return (struct symbol){ .name = UPROBE_FUNCTION,
					.start = jit->uprobes_start,
					.size = jit->uprobes_size };
	if ((!generation || jit->map.unfinished.generation) && !jit->has_left &&
	    clock_now() > jit->polled + RETRY_PERIOD)
		jit_poll(jit);

	const struct jit_function *function =
		generation ? jit_table_find_generation(&jit->table, address, generation)
			   : jit_table_find(&jit->table, address, 0);

	jit_update_advice(jit);
	if (!function)
		return (struct symbol){ .start = address & -NAMELESS_SPAN,
					.provisional = !generation && !jit->has_left };
	return (struct symbol){ .name = function->name,
				.start = offset - (address - function->start),
				.size = function->size,
				.provisional = function->unfinished && !jit->has_left };
}

static void jit_close_files(struct jit *jit)
{
	file_close_at(&jit->map.fd);
	file_close_at(&jit->dump.fd);
	root_release(jit->root);
	jit->root = NULL;
}

static void jit_deinit(struct module *module)
{
	struct jit *jit = (struct jit *)module;

	jit_close_files(jit);
	jit_table_deinit(&jit->table);
	pthread_mutex_destroy(&jit->lock);
	if (jit->parent)
		module_release(&jit->parent->module);
}

struct jit *jit_create(const struct space *space, struct jit *parent, uint64_t time)
{
	static const struct module_ops ops = { .symbol = jit_symbol, .deinit = jit_deinit };
	struct jit *jit = module_create(space->symbols, sizeof(*jit), &ops, MODULE_JIT, "[jit]");

	pthread_mutex_init(&jit->lock, NULL);
	module_hold(&jit->module);
	jit->root = root_hold(space->root);
	jit->map.fd = jit->dump.fd = -1;
	jit->polled = time;
	jit->runtime_advice = space->runtime_advice;
	jit_owner_init(&jit->owner, space->pid, space->symbols->options.offline,
		       parent ? &parent->owner : NULL);
	if (parent) {
		jit->parent = parent->ancestors < ANCESTORS_MAX ? parent : parent->parent;
		jit->ancestors = jit->parent->ancestors + 1;
		module_hold(&jit->parent->module);
	}
	return jit;
}

void jit_leave(struct jit *jit)
{
	/* Some runtimes write their names as they exit, and a child may still need them. */
	if (jit->has_polled || jit->module.holders > 1)
		jit_poll(jit);
	jit->has_left = true;
	jit_close_files(jit);
	module_release(&jit->module);
}

bool jit_is_dump(const char *path)
{
	return !fnmatch("jit-[0-9]*.dump", basename(path), 0);
}

void jit_add_dump(struct jit *jit, const struct mapped_file *mapped)
{
	struct mapped_file growing = *mapped;

	if (jit->dump.fd >= 0)
		return;
	growing.time = 0;
	jit->dump.fd = locate_file(&growing);
	jit_owner_identify(&jit->owner);
	jit->dump.clock_offset = jit->owner.clock_offset;
	if (jit->dump.fd >= 0 && !jit_owner_wrote(&jit->owner, jit->dump.fd))
		file_close_at(&jit->dump.fd);
}
