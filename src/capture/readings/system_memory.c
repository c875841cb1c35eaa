// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/readings/system_memory.h"

#include "base/file.h"
#include "capture/readings/fields.h"
#include "capture/readings/pace.h"
#include "capture/source.h"

struct system_memory {
	struct source source;
	char *cgroup; /* its folder, or NULL */
	struct system_memory_row totals;
	struct pace pace;
};

#define SYSTEM_MEMORY(base) CONTAINER_OF(base, struct system_memory, source)

static uint64_t pressure_total(const char *text, const char *kind)
{
	const char *line = field_find(text, kind), *total = line ? strstr(line, "total=") : NULL;

	return total ? strtoull(total + strlen("total="), NULL, 10) * USEC : 0;
}

/* A kernel that was booted with psi=0 has no such file. */
static void pressure_read(struct system_memory_row *row, const char *folder, const char *name)
{
	AUTO_FREE char *text = file_read_text("%s/%s", folder, name);

	row->flags |= text ? SYSTEM_MEMORY_PRESSURE : 0;
	row->some_stalled = pressure_total(text, "some ");
	row->all_stalled = pressure_total(text, "full ");
}

/* The tightest limit of the cgroup and those above it. A file that says "max" sets none. */
static uint64_t cgroup_limit(const char *cgroup, uint64_t limit)
{
	AUTO_FREE char *folder = realpath(cgroup, NULL);

	for (char *slash; folder && (slash = strrchr(folder, '/')); *slash = '\0') {
		AUTO_FREE char *text = file_read_text("%s/memory.max", folder);

		if (!text)
			break;
		if (*text != 'm')
			limit = MIN(limit, strtoull(text, NULL, 10));
	}
	return limit;
}

static struct system_memory_row cgroup_read(const char *cgroup, uint64_t charged, uint64_t machine)
{
	AUTO_FREE char *stat = file_read_text("%s/memory.stat", cgroup);
	AUTO_FREE char *events = file_read_text("%s/memory.events", cgroup);
	uint64_t cache = field_number(stat, "active_file ") + field_number(stat, "inactive_file ");
	struct system_memory_row row = {
		.used = sub_or_zero(charged, cache),
		.limit = cgroup_limit(cgroup, machine),
		.cache = cache,
		.swap = (uint64_t)file_read_number(0, "%s/memory.swap.current", cgroup),
		.oom_kills = field_number(events, "oom_kill "),
		.flags = SYSTEM_MEMORY_CGROUP,
	};

	pressure_read(&row, cgroup, "memory.pressure");
	return row;
}

struct system_memory_row system_memory_read(const char *proc, const char *cgroup)
{
	AUTO_FREE char *info = file_read_text("%s/meminfo", proc);
	uint64_t total = field_number(info, "MemTotal:") * KIB;
	long long charged = cgroup ? file_read_number(-1, "%s/memory.current", cgroup) : -1;

	if (charged >= 0)
		return cgroup_read(cgroup, (uint64_t)charged, total);

	AUTO_FREE char *events = file_read_text("%s/vmstat", proc);
	uint64_t available = field_number(info, "MemAvailable:") * KIB;
	struct system_memory_row row = {
		.used = sub_or_zero(total, available),
		.limit = total,
		.cache = sub_or_zero(available, field_number(info, "MemFree:") * KIB),
		.swap = sub_or_zero(field_number(info, "SwapTotal:"),
				    field_number(info, "SwapFree:")) *
			KIB,
		.oom_kills = field_number(events, "oom_kill "),
	};

	pressure_read(&row, proc, "pressure/memory");
	return row;
}

static void system_memory_take(struct system_memory *self, struct raw_batch *batch, uint64_t span)
{
	struct system_memory_row row = system_memory_read("/proc", self->cgroup), totals = row;
	/* A cgroup that has lost its controller is not compared with the machine. */
	const struct system_memory_row *before =
		span && self->totals.flags == row.flags ? &self->totals : &totals;

	row.span = span;
	row.some_stalled = sub_or_zero(row.some_stalled, before->some_stalled);
	row.all_stalled = sub_or_zero(row.all_stalled, before->all_stalled);
	row.oom_kills = sub_or_zero(row.oom_kills, before->oom_kills);
	self->totals = totals;
	raw_batch_add_row(batch, self->pace.taken, TABLE_SYSTEM_MEMORY, &row, NULL);
	if (row.oom_kills)
		raw_batch_add_notice(
			batch, self->pace.taken,
			"The kernel killed a process %s for lack of memory; --view memory shows when.",
			row.flags & SYSTEM_MEMORY_CGROUP ? "of this cgroup" : "on this machine");
}

static bool system_memory_start(struct source *source, struct raw_batch *batch, uint64_t now,
				UNUSED struct error *err)
{
	SYSTEM_MEMORY(source)->pace.taken = now;
	system_memory_take(SYSTEM_MEMORY(source), batch, 0);
	return true;
}

static void system_memory_reading(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct system_memory *self = SYSTEM_MEMORY(source);
	uint64_t span = pace_begin(&self->pace, now);

	if (!span)
		return;
	system_memory_take(self, batch, span);
	pace_end(&self->pace);
}

static void system_memory_stop(struct source *source)
{
	SYSTEM_MEMORY(source)->pace.forced = true;
}

static void system_memory_destroy(struct source *source)
{
	free(SYSTEM_MEMORY(source)->cgroup);
	free(SYSTEM_MEMORY(source));
}

struct source *system_memory_source_open(const struct source_setup *setup, UNUSED struct error *err)
{
	static const struct source_ops ops = { .start = system_memory_start,
					       .read = system_memory_reading,
					       .stop = system_memory_stop,
					       .destroy = system_memory_destroy };
	static const struct source_ops idle = { .destroy = system_memory_destroy };
	const struct target *target = setup->target;
	struct system_memory *self = mem_new(struct system_memory);

	self->source.ops = target_is_tasks(target) || setup->options->no_sampling ? &idle : &ops;
	if (target_is_cgroup(target))
		self->cgroup = mem_printf("/proc/self/fd/%d", target->cgroup_fd);
	return &self->source;
}
