// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/readings/cpu_times.h"

#include "base/file.h"
#include "base/proc.h"

/* The columns of /proc/stat. */
enum cpu_column {
	CPU_USER,
	CPU_NICE,
	CPU_SYSTEM,
	CPU_IDLE,
	CPU_IOWAIT,
	CPU_IRQ,
	CPU_SOFTIRQ,
	CPU_STEAL,
	CPU_GUEST,
	CPU_GUEST_NICE,
	CPU_COLUMNS
};

static struct cpu_time_row cpu_parse_times(char *at)
{
	uint64_t time[CPU_COLUMNS], tick = proc_tick();

	for (size_t i = 0; i < CPU_COLUMNS; i++)
		time[i] = strtoull(at, &at, 10) * tick;

	uint64_t guest = time[CPU_GUEST] + time[CPU_GUEST_NICE];

	return (struct cpu_time_row){ .user = sub_or_zero(time[CPU_USER] + time[CPU_NICE], guest),
				      .kernel = time[CPU_SYSTEM],
				      .interrupt = time[CPU_IRQ] + time[CPU_SOFTIRQ],
				      .guest = guest,
				      .idle = time[CPU_IDLE] + time[CPU_IOWAIT],
				      .steal = time[CPU_STEAL] };
}

/* Rounding to ticks lets a total go back a little, which must not be counted again. */
static uint64_t cpu_advance(uint64_t *total, uint64_t now)
{
	uint64_t added = sub_or_zero(now, *total);

	*total += added;
	return added;
}

static void cpu_clock_set(struct cpu_clock *clock, struct cpu_time_row now)
{
	struct cpu_time_row *totals = &clock->totals;

	clock->is_online = true;
	if (!clock->was_online)
		*totals = now;
	clock->gained = (struct cpu_time_row){
		.user = cpu_advance(&totals->user, now.user),
		.kernel = cpu_advance(&totals->kernel, now.kernel),
		.interrupt = cpu_advance(&totals->interrupt, now.interrupt),
		.guest = cpu_advance(&totals->guest, now.guest),
		.idle = cpu_advance(&totals->idle, now.idle),
		.steal = cpu_advance(&totals->steal, now.steal),
	};
}

void cpu_times_read(struct cpu_times *times, const char *path)
{
	AUTO_FREE char *text = file_read_text("%s", path);

	vec_for_each(clock, &times->cpus)
		*clock = (struct cpu_clock){ .totals = clock->totals,
					     .was_online = clock->is_online };
	/* The first line has the sums. An offline CPU has no line. */
	for (char *at = text; at && (at = strstr(at, "\ncpu"));) {
		size_t cpu = strtoul(at + strlen("\ncpu"), &at, 10);

		vec_extend(&times->cpus, sub_or_zero(cpu + 1, times->cpus.count));
		cpu_clock_set(&times->cpus.at[cpu], cpu_parse_times(at));
	}
}
