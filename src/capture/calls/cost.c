// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/cost.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/calls/files.h"

/* What a burst of calls may cost beyond the budget, and the time that it takes to earn that. */
#define BURST (60 * MSEC)
#define DEBT_MOST (BURST * 100 / BUDGET_PERCENT)

enum {
	TRIALS = 31,
	BREAKPOINTS_MAX = 16
};

/* A uprobe has to single-step the first instruction of one, and emulates that of the other. */
void sampletop_stepped_trial(void);
void sampletop_emulated_trial(void);

#ifdef __aarch64__
#define STEPPED "mov x9, x10"
#define EMULATED "b 1f"
#else
#define STEPPED "mov %rdi, %rax"
#define EMULATED "jmp 1f"
#endif
#define TRIAL(name, first)                                                                   \
	".pushsection .text\n.balign 16\n.hidden " name "\n.type " name ", %function\n" name \
	":\n" first "\n1: ret\n.size " name ", . - " name "\n.popsection\n"

__asm__(TRIAL("sampletop_stepped_trial", STEPPED) TRIAL("sampletop_emulated_trial", EMULATED));

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static uint64_t time_trials(bool is_stepped)
{
	uint64_t times[TRIALS];

	for (size_t i = 0; i < TRIALS; i++) {
		uint64_t start = clock_now();

		if (is_stepped)
			sampletop_stepped_trial();
		else
			sampletop_emulated_trial();
		times[i] = clock_now() - start;
	}
	qsort(times, TRIALS, sizeof(*times), compare_times);
	return times[TRIALS / 2];
}

static bool define_trials(struct uprobes *uprobes, struct perf_event_attr *attr, struct error *err)
{
	CLEANUP(code_maps_deinit) struct code_maps maps;
	CLEANUP(code_files_deinit) struct code_files files = { 0 };

	code_maps_init(&maps, getpid());

	const struct raw_event *mmap = code_maps_find(&maps, (uintptr_t)sampletop_stepped_trial);
	const struct probe_file *file = mmap ? code_files_add_mapped(&files, mmap) : NULL;

	if (!file)
		return error_set(err, "sampletop cannot read its own program");

	uint64_t bias = layout_bias(&file->layout, &mmap->mmap, NULL);
	struct probe_spot spots[] = { { .address = (uintptr_t)sampletop_stepped_trial - bias },
				      { .address = (uintptr_t)sampletop_emulated_trial - bias } };

	*attr = (struct perf_event_attr){ 0 };
	return uprobes_define(uprobes, file,
			      &(struct probe_spots){ .at = spots, .count = ARRAY_SIZE(spots) },
			      true, attr, err);
}

static int open_on_this_thread(const struct perf_event_attr *attr)
{
	return (int)syscall(SYS_perf_event_open, attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool probe_costs_measure(struct probe_costs *costs, const struct probes *probes,
			 struct uprobes *uprobes, struct error *err)
{
	struct perf_event_attr attr = probe_breakpoint((uintptr_t)sampletop_stepped_trial);
	uint64_t bare = time_trials(true), count_and_lost[2] = { 0 };

	if (uprobes && !define_trials(uprobes, &attr, err))
		return false;
	probes_complete_attr(probes, RING_ENTRIES, &attr);

	AUTO_CLOSE int fd = open_on_this_thread(&attr);

	if (fd < 0)
		return error_errno(err, "the kernel refuses %s",
				   uprobes ? "uprobes" : "breakpoints");
	costs->stepped = sub_or_zero(time_trials(true), bare);
	costs->emulated = uprobes ? sub_or_zero(time_trials(false), bare) : costs->stepped;
	return (read(fd, count_and_lost, sizeof(count_and_lost)) > 0 && count_and_lost[0]) ||
	       error_set(err, "%s never fire on this machine", uprobes ? "uprobes" : "breakpoints");
}

unsigned probe_count_breakpoints(void)
{
	struct perf_event_attr attr = probe_breakpoint((uintptr_t)sampletop_stepped_trial);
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

bool probe_budget_spend(struct probe_budget *budget, uint32_t tid, uint64_t time, uint64_t cost)
{
	uint64_t earning = cost * 100 / BUDGET_PERCENT;
	uint64_t even = MAX(map_get(&budget->threads, tid), time) + earning;

	map_put(&budget->threads, tid, even);
	budget->all = MAX(budget->all, time) + earning / budget->cpus;
	return MAX(even, budget->all) <= time + DEBT_MOST;
}

void probe_budget_relieve(struct probe_budget *budget, uint64_t now)
{
	uint64_t most = now + DEBT_MOST / 2;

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
