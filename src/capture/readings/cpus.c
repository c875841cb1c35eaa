// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/readings/cpus.h"

#include "base/file.h"
#include "capture/readings/cpu_times.h"
#include "capture/readings/pace.h"
#include "capture/events/pmu.h"

#define CPU_FOLDER "%s/devices/system/cpu/"

struct cpu_source {
	struct source source;
	const char *sysfs, *stat_path;
	struct cpuset watched, without_frequency;
	struct cpu_times times;
	struct pace pace;
};

static const char *cpu_type(const struct pmu_list *pmus, unsigned cpu)
{
	vec_for_each(pmu, &pmus->pmus) {
		if (pmus->core_count < 2 || pmu->kind != PMU_CORE || !cpuset_has(&pmu->cpus, cpu))
			continue;
		return pmu_core_type(pmu->name);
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

static uint32_t cpu_read_khz(struct cpu_source *self, unsigned cpu)
{
	if (cpuset_has(&self->without_frequency, cpu))
		return 0;

	long long khz =
		file_read_number(-1, CPU_FOLDER "cpu%u/cpufreq/scaling_cur_freq", self->sysfs, cpu);

	if (khz < 0)
		cpuset_add(&self->without_frequency, cpu);
	return (uint32_t)MAX(khz, 0);
}

/* `span` is 0 at the start. */
static void cpu_take(struct cpu_source *self, struct raw_batch *batch, uint64_t span)
{
	struct cpuset arrived = { 0 };

	cpu_times_read(&self->times, self->stat_path);
	for (unsigned cpu = 0; cpu < self->times.cpus.count; cpu++) {
		const struct cpu_clock *clock = &self->times.cpus.at[cpu];
		struct cpu_time_row row = clock->gained;

		if (!clock->is_online || !cpuset_has(&self->watched, cpu))
			continue;
		if (clock->was_online) {
			row.span = span;
			row.cpu = cpu;
			row.khz = cpu_read_khz(self, cpu);
			raw_batch_add_row(batch, self->pace.taken, TABLE_CPU_TIME, &row, NULL);
		} else if (span) {
			cpuset_add(&arrived, cpu);
		}
	}
	if (!cpuset_count(&arrived))
		return;
	self->without_frequency = (struct cpuset){ 0 };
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

	vec_free(&self->times.cpus);
	free(self);
}

struct source *cpu_source_open_at(const struct source_setup *setup, const char *sysfs,
				  const char *stat_path, struct error *err)
{
	static const struct source_ops ops = {
		.start = cpu_start, .read = cpu_read, .stop = cpu_stop, .destroy = cpu_destroy
	};

	if (access(stat_path, R_OK)) {
		error_errno(err, "cannot read the CPUs' times in %s", stat_path);
		return NULL;
	}

	struct cpu_source *self = mem_new(struct cpu_source);

	*self = (struct cpu_source){ .source.ops = &ops,
				     .sysfs = sysfs,
				     .watched = setup->target->cpus,
				     .stat_path = stat_path };
	cpu_describe(self, &self->watched, setup->batch, 0);
	if (!setup->target->chosen_cpus)
		memset(&self->watched, 0xff, sizeof(self->watched));
	return &self->source;
}

struct source *cpu_source_open(const struct source_setup *setup, struct error *err)
{
	return cpu_source_open_at(setup, SYSFS_ROOT, CPU_TIMES_PATH, err);
}
