// SPDX-License-Identifier: GPL-2.0-or-later
/* Mapping and task records, from rings of their own, which wake the drain thread at once. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/doctor/diagnosis.h"
#include "capture/perf/set.h"
#include "capture/target/proc_scan.h"
#include "capture/source.h"

#define RING_MOST (512 * KIB)
#define RING_LEAST (16 * KIB)

struct sideband {
	struct source source;
	struct perf_set set;
	struct raw_batch *batch; /* of the drain under way */
	const struct capture_options *options;
	struct source_shared *shared;
	pid_t unnamed_command; /* a launched command that has not yet called exec */
	struct map loading;    /* of whole CPUs: pids whose latest record is that of an exec */
};

#define SIDEBAND(base) CONTAINER_OF(base, struct sideband, source)

static bool sideband_start(struct source *source, UNUSED struct raw_batch *batch,
			   UNUSED uint64_t now, UNUSED struct error *err)
{
	perf_set_start(&SIDEBAND(source)->set);
	return true;
}

/* The exec of a setuid program drops its events, and the kernel reports that as an exit. */
static bool sideband_is_false_exit(struct sideband *sideband, const struct raw_event *event,
				   bool is_exec)
{
	bool was_loading = map_get(&sideband->loading, event->pid);
	struct proc_stat stat;

	map_put(&sideband->loading, event->pid, is_exec);
	return was_loading && event->kind == RAW_EXIT && event->pid == event->tid &&
	       proc_read_stat((pid_t)event->pid, (pid_t)event->tid, &stat) && !stat.is_exiting;
}

static void sideband_take(void *context, UNUSED const struct perf_kind *kind,
			  struct perf_record *record)
{
	struct sideband *sideband = context;
	const struct raw_event *event = &record->event;
	bool is_exec = event->kind == RAW_COMM && event->comm.is_exec;

	/* Tasks outside our pid namespace all have pid 0. */
	if (!event->pid || event->pid == UINT32_MAX)
		return;
	if (!target_is_tasks(&sideband->set.target) &&
	    sideband_is_false_exit(sideband, event, is_exec))
		return;
	/* Counting needs no file names, only the proof that the exec kept its events. */
	if (event->kind == RAW_MMAP && sideband->options->no_sampling)
		record->event.mmap = (struct mapping){ .path = "" };
	raw_batch_add_copy(sideband->batch, event);
	/* A command's arguments are known even if it ends before /proc can be read. */
	if (is_exec && (pid_t)event->pid == sideband->unnamed_command) {
		sideband->unnamed_command = 0;
		if (!sideband->options->no_arguments)
			raw_batch_add(sideband->batch, RAW_TASK, event->time, event->pid,
				      event->pid)
				->task.arguments =
				proc_scan_join(sideband->batch, sideband->set.target.command);
	}
}

static void sideband_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct sideband *sideband = SIDEBAND(source);
	const struct perf_reader reader = { .context = sideband,
					    .event = sideband_take,
					    .batch = batch,
					    .cause = LOSS_TASK_RECORDS,
					    .now = now,
					    .audit_if_full = true };

	sideband->batch = batch;
	if (perf_set_drain(&sideband->set, &reader))
		sideband->shared->task_records_lost = true;
}

static void sideband_read(struct source *source, UNUSED struct raw_batch *batch,
			  UNUSED uint64_t now)
{
	struct sideband *sideband = SIDEBAND(source);

	if (perf_set_revive(&sideband->set))
		sideband->shared->task_records_lost = true;
	proc_forget_ended(&sideband->loading);
}

static void sideband_destroy(struct source *source)
{
	struct sideband *sideband = SIDEBAND(source);

	perf_set_deinit(&sideband->set);
	map_deinit(&sideband->loading);
	free(sideband);
}

static const struct source_ops sideband_ops = {
	.start = sideband_start,
	.drain = sideband_drain,
	.read = sideband_read,
	.destroy = sideband_destroy,
};

static size_t power_of_2_within(size_t limit)
{
	return limit ? (size_t)1 << (63 - __builtin_clzll(limit)) : 0;
}

/* Root in a container may lack the capability that lifts the limit. No page is touched here. */
static bool may_lock(size_t size)
{
	void *area = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	return area != MAP_FAILED && !munmap(area, size);
}

/* The locked memory that is left once samples have the largest ring that fits. */
static size_t sideband_ring_size(const struct target *target)
{
	size_t cpus = cpuset_count(&target->cpus), page = (size_t)getpagesize();
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY || may_lock(limit.rlim_cur + page))
		return RING_MOST;

	size_t allowed =
		(size_t)file_read_number(516, "/proc/sys/kernel/perf_event_mlock_kb") * KIB;
	size_t share = sub_or_zero(
		(allowed * (size_t)sysconf(_SC_NPROCESSORS_ONLN) + limit.rlim_cur) / cpus,
		2 * page);
	size_t left = share - power_of_2_within(sub_or_zero(share, RING_LEAST));

	return CLAMP(power_of_2_within(left), RING_LEAST, RING_MOST);
}

static struct perf_event_attr sideband_attr(const struct source_setup *setup)
{
	bool mappings = !setup->options->no_sampling;
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = 1,
					.exclude_hv = 1,
					.mmap = mappings || target_is_tasks(setup->target),
					.mmap2 = mappings,
					.comm = 1,
					.comm_exec = 1,
					.task = 1 };

	/* Linux 5.12 added build ids. */
	perf_attr_set_build_id(&attr, mappings);
	/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it misreads bit fields */
	if (diagnosis_try_event(attr))
		perf_attr_set_build_id(&attr, false);
	return attr;
}

static bool sideband_attach(struct sideband *sideband, const struct source_setup *setup,
			    struct error *err)
{
	CLEANUP(target_deinit) struct target wide = { 0 };

	if (!target_widen(&wide, setup->target, err) ||
	    !perf_set_init(&sideband->set, &wide, sideband_ring_size(&wide), RING_LEAST / 4, true,
			   setup->epoll, err))
		return false;
	vec_push(&sideband->set.kinds, (struct perf_kind){ .attr = sideband_attr(setup) });
	return perf_set_attach(&sideband->set) || diagnosis_perf_refused(errno, err);
}

struct source *sideband_source_open(const struct source_setup *setup, struct error *err)
{
	struct sideband *sideband = mem_new(struct sideband);

	sideband->source.ops = &sideband_ops;
	sideband->options = setup->options;
	sideband->shared = setup->shared;
	if (target_starts_at_exec(setup->target))
		sideband->unnamed_command = setup->target->ids.at[0];
	if (sideband_attach(sideband, setup, err))
		return &sideband->source;
	sideband_destroy(&sideband->source);
	error_set(err, "cannot profile %s: %s", setup->target->name, err->message);
	return NULL;
}
