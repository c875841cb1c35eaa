// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/cost.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/calls/files.h"

/* What a burst of calls may cost beyond the budget. */
#define BURST_TIME (60 * MSEC)

enum {
	BURST_HITS = 1000, /* if they cost more: so few are counted on any machine */
	TRIALS = 31,
	BREAKPOINTS_MAX = 16
};

/*
 * A uprobe has to single-step its first instruction. Some instructions are emulated, which costs
 * less, but then a real hit finds the caches colder than a trial does.
 */
__attribute__((visibility("hidden"))) void sampletop_trial(void);

#ifdef __aarch64__
#define MOVE "mov x9, x10\n"
#else
#define MOVE "mov %rdi, %rax\n"
#endif

__asm__(".pushsection .text\n"
	".balign 16\n"
	".globl sampletop_trial\n"
	".hidden sampletop_trial\n"
	".type sampletop_trial, %function\n"
	"sampletop_trial:\n" MOVE "ret\n"
	".size sampletop_trial, . - sampletop_trial\n"
	".popsection\n");

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t time_trials(void)
{
	uint64_t times[TRIALS];

	for (size_t i = 0; i < TRIALS; i++) {
		uint64_t start = clock_now();

		sampletop_trial();
		times[i] = clock_now() - start;
	}
	qsort(times, TRIALS, sizeof(*times), compare_times);
	return times[TRIALS / 2];
}

static bool define_trial(struct uprobes *uprobes, struct perf_event_attr *attr, struct error *err)
{
	CLEANUP(code_maps_deinit) struct code_maps maps;
	CLEANUP(code_files_deinit) struct code_files files = { 0 };

	code_maps_init(&maps, getpid());

	const struct raw_event *mmap = code_maps_find(&maps, (uintptr_t)sampletop_trial);
	const struct probe_file *file = mmap ? code_files_add_mapped(&files, mmap) : NULL;

	if (!file)
		return error_set(err, "sampletop cannot read its own program");

	uint64_t bias = layout_bias(&file->layout, &mmap->mmap, NULL);
	struct probe_spot spot = { (uintptr_t)sampletop_trial - bias };

	*attr = (struct perf_event_attr){ 0 };
	return uprobes_define(uprobes, file, &(struct probe_spots){ .at = &spot, .count = 1 }, true,
			      attr, err);
}

static int open_on_this_thread(const struct perf_event_attr *attr)
{
	return (int)syscall(SYS_perf_event_open, attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool probe_cost_measure(uint64_t *cost, const struct probes *probes, struct uprobes *uprobes,
			struct error *err)
{
	struct perf_event_attr attr = probe_breakpoint((uintptr_t)sampletop_trial);
	uint64_t bare = time_trials(), count_and_lost[2] = { 0 };

	if (uprobes && !define_trial(uprobes, &attr, err))
		return false;
	probes_complete_attr(probes, RING_ENTRIES, &attr);

	AUTO_CLOSE int fd = open_on_this_thread(&attr);

	if (fd < 0)
		return error_errno(err, "the kernel refuses %s",
				   uprobes ? "uprobes" : "breakpoints");
	*cost = sub_or_zero(time_trials(), bare);
	return (read(fd, count_and_lost, sizeof(count_and_lost)) > 0 && count_and_lost[0]) ||
	       error_set(err, "%s never fire on this machine", uprobes ? "uprobes" : "breakpoints");
}

unsigned probe_count_breakpoints(void)
{
	struct perf_event_attr attr = probe_breakpoint((uintptr_t)sampletop_trial);
	int fds[BREAKPOINTS_MAX];
	unsigned count = 0;

	attr.size = sizeof(attr);
	attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
	while (count < BREAKPOINTS_MAX && (fds[count] = open_on_this_thread(&attr)) >= 0)
		count++;
	for (unsigned i = 0; i < count; i++)
		close(fds[i]);
	return count;
}

static uint64_t time_to_earn(uint64_t cost)
{
	return cost * 100 / BUDGET_PERCENT;
}

static uint64_t probe_budget_debt_limit(const struct probe_budget *budget)
{
	return time_to_earn(MAX(BURST_TIME, BURST_HITS * budget->dearest_hit));
}

bool probe_budget_spend(struct probe_budget *budget, uint32_t tid, uint64_t time, uint64_t hits,
			uint64_t hit_cost)
{
	uint64_t earning = time_to_earn(hits * hit_cost);
	uint64_t even = MAX(map_get(&budget->threads, tid), time) + earning;

	budget->dearest_hit = MAX(budget->dearest_hit, hit_cost);
	map_put(&budget->threads, tid, even);
	budget->all = MAX(budget->all, time) + earning / budget->cpus;
	return MAX(even, budget->all) <= time + probe_budget_debt_limit(budget);
}

void probe_budget_relieve(struct probe_budget *budget, uint64_t now)
{
	uint64_t most = now + probe_budget_debt_limit(budget) / 2;

	map_for_each(thread, &budget->threads)
		thread->value = MIN(thread->value, most);
	budget->all = MIN(budget->all, most);
}

void probe_budget_sweep(struct probe_budget *budget, uint64_t now)
{
	struct map kept = { 0 };

	map_for_each(thread, &budget->threads)
		if (thread->value > now)
			map_put(&kept, thread->key, thread->value);
	map_deinit(&budget->threads);
	budget->threads = kept;
}
