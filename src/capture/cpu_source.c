// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/cpu_source.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/pace.h"
#include "capture/pmu.h"

#define CPU_FOLDER "%s/devices/system/cpu/"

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

struct cpu_state {
	struct cpu_time_row totals;
	uint64_t round; /* the last in which it was online, or 0 */
	bool has_frequency;
};

struct cpu_source {
	struct source source;
	const char *sysfs;
	struct cpuset watched;
	VEC(struct cpu_state) cpus;
	int stat_fd;
	struct buffer text;
	uint64_t round, tick;
	struct pace pace;
};

static const char *cpu_type(const struct pmu_list *pmus, unsigned cpu)
{
	vec_for_each(pmu, &pmus->pmus) {
		if (pmus->core_count < 2 || pmu->kind != PMU_CORE || !cpuset_has(&pmu->cpus, cpu))
			continue;
		if (!strcmp(pmu->name, "cpu_core"))
			return "P-core";
		if (!strcmp(pmu->name, "cpu_atom"))
			return "E-core";
		return strchr(pmu->name, '_') ? strchr(pmu->name, '_') + 1 : pmu->name;
	}
	return NULL;
}

/* An offline CPU has no topology. */
static uint32_t cpu_topology(const struct cpu_source *self, unsigned cpu, const char *name)
{
	return (uint32_t)file_read_number(-1, CPU_FOLDER "cpu%u/topology/%s", self->sysfs, cpu,
					  name);
}

static void cpu_describe(struct cpu_source *self, const struct cpuset *cpus,
			 struct raw_batch *batch, uint64_t now)
{
	CLEANUP(pmu_list_deinit) struct pmu_list pmus = { 0 };

	pmu_list_read(&pmus, self->sysfs);
	cpuset_for_each(cpu, cpus) {
		struct cpu_row row = { .id = cpu,
				       .core = cpu_topology(self, cpu, "core_id"),
				       .socket = cpu_topology(self, cpu, "physical_package_id"),
				       .present = 1 };

		raw_batch_add_row(batch, now, TABLE_CPU, &row,
				  (const char *[]){ cpu_type(&pmus, cpu) });
	}
}

static struct cpu_time_row cpu_parse_times(char *at, uint64_t tick)
{
	uint64_t time[CPU_COLUMNS];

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

static void cpu_add_reading(struct cpu_source *self, unsigned cpu, const struct cpu_time_row *now,
			    struct raw_batch *batch, uint64_t span)
{
	struct cpu_state *state = &self->cpus.at[cpu];
	struct cpu_time_row *totals = &state->totals;
	struct cpu_time_row row = { .span = span,
				    .user = cpu_advance(&totals->user, now->user),
				    .kernel = cpu_advance(&totals->kernel, now->kernel),
				    .interrupt = cpu_advance(&totals->interrupt, now->interrupt),
				    .guest = cpu_advance(&totals->guest, now->guest),
				    .idle = cpu_advance(&totals->idle, now->idle),
				    .steal = cpu_advance(&totals->steal, now->steal),
				    .cpu = cpu };

	if (state->has_frequency) {
		long long khz = file_read_number(-1, CPU_FOLDER "cpu%u/cpufreq/scaling_cur_freq",
						 self->sysfs, cpu);

		state->has_frequency = khz >= 0;
		row.khz = (uint32_t)MAX(khz, 0);
	}
	raw_batch_add_row(batch, self->pace.taken, TABLE_CPU_TIME, &row, NULL);
}

static void cpu_take(struct cpu_source *self, struct raw_batch *batch, uint64_t span)
{
	struct cpuset arrived = { 0 };
	char *rest;

	self->text.count = 0;
	self->round++;
	lseek(self->stat_fd, 0, SEEK_SET);
	file_read_all(self->stat_fd, &self->text, 16 * MIB);
	for (char *line = strtok_r(buffer_text(&self->text), "\n", &rest);
	     line && text_starts_with(line, "cpu"); line = strtok_r(NULL, "\n", &rest)) {
		unsigned cpu = line[3] == ' ' ? CPUSET_MAX : (unsigned)strtoul(line + 3, &line, 10);

		if (!cpuset_has(&self->watched, cpu))
			continue;
		vec_extend(&self->cpus, sub_or_zero(cpu + 1, self->cpus.count));

		struct cpu_state *state = &self->cpus.at[cpu];
		struct cpu_time_row times = cpu_parse_times(line, self->tick);

		if (state->round && state->round + 1 == self->round) {
			cpu_add_reading(self, cpu, &times, batch, span);
		} else {
			if (!state->round && span)
				cpuset_add(&arrived, cpu);
			*state = (struct cpu_state){ .totals = times, .has_frequency = true };
		}
		state->round = self->round;
	}
	if (cpuset_count(&arrived))
		cpu_describe(self, &arrived, batch, self->pace.taken);
}

static bool cpu_start(struct source *source, struct raw_batch *batch, uint64_t now,
		      struct error *err UNUSED)
{
	struct cpu_source *self = CONTAINER_OF(source, struct cpu_source, source);

	self->pace.taken = now;
	cpu_take(self, batch, 0);
	return true;
}

static void cpu_read(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct cpu_source *self = CONTAINER_OF(source, struct cpu_source, source);
	uint64_t span = pace_begin(&self->pace, now);

	if (!span)
		return;
	cpu_take(self, batch, span);
	pace_end(&self->pace);
}

static void cpu_stop(struct source *source)
{
	CONTAINER_OF(source, struct cpu_source, source)->pace.forced = true;
}

static void cpu_destroy(struct source *source)
{
	struct cpu_source *self = CONTAINER_OF(source, struct cpu_source, source);

	close(self->stat_fd);
	vec_free(&self->cpus);
	vec_free(&self->text);
	free(self);
}

struct source *cpu_source_open_at(const struct source_setup *setup, const char *sysfs,
				  const char *stat_path, struct error *err)
{
	static const struct source_ops ops = {
		.start = cpu_start, .read = cpu_read, .stop = cpu_stop, .destroy = cpu_destroy
	};
	int fd = open(stat_path, O_RDONLY | O_CLOEXEC);

	if (fd < 0) {
		error_errno(err, "cannot read the CPUs' times in %s", stat_path);
		return NULL;
	}

	struct cpu_source *self = mem_new(struct cpu_source);

	*self = (struct cpu_source){ .source.ops = &ops,
				     .sysfs = sysfs,
				     .watched = setup->target->cpus,
				     .stat_fd = fd,
				     .tick = SEC / (uint64_t)sysconf(_SC_CLK_TCK) };
	cpu_describe(self, &self->watched, setup->batch, 0);
	if (!setup->target->chosen_cpus)
		memset(&self->watched, 0xff, sizeof(self->watched));
	return &self->source;
}

struct source *cpu_source_open(const struct source_setup *setup, struct error *err)
{
	return cpu_source_open_at(setup, SYSFS_ROOT, "/proc/stat", err);
}
