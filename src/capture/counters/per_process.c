// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/counters/per_process.h"

#include <errno.h>

#include "base/proc.h"

static void apart_close(struct counter_apart *apart, size_t first, size_t count)
{
	for (size_t i = 0; i < count; i++)
		counter_seat_close(&apart->seats.at[first + i]);
	vec_remove(&apart->seats, first, count);
}

void counter_apart_add(struct counter_apart *apart, const struct source_setup *setup, pid_t pid,
		       uint64_t now)
{
	static const struct target tasks = { .kind = TARGET_PROCESSES };
	struct pid_list threads = { 0 };
	size_t first = apart->seats.count;
	struct error ignored;

	if (!apart->is_planned &&
	    (!counter_plan_make(&apart->plan, setup, &ignored) || apart->plan.needs_cpus))
		counter_plan_abandon(&apart->plan, NULL);
	apart->is_planned = true;
	if (!apart->seats.count)
		apart->pace.taken = now;
	proc_list(pid, &threads);
	vec_for_each(tid, &threads) {
		struct counter_seat seat = { .target = &tasks, .place = { *tid, pid }, .cpu = -1 };

		if (counter_seat_open(&seat, &apart->plan)) {
			counter_seat_enable(&seat);
			vec_push(&apart->seats, seat);
		} else if (!target_place_is_gone(&tasks, errno)) {
			/* The counts of some threads would pass for the process's. */
			apart_close(apart, first, apart->seats.count - first);
			break;
		}
	}
	vec_free(&threads);
}

/* Reads the seats of one process from `first` on, and returns how many they are. */
static size_t apart_read_process(struct counter_apart *apart, size_t first, struct raw_batch *batch,
				 uint64_t now, uint64_t span)
{
	AUTO_FREE struct counter_gain *gains =
		mem_alloc(apart->plan.counters.count + 1, sizeof(*gains));
	pid_t pid = apart->seats.at[first].place.pid;
	size_t end = first;

	for (; end < apart->seats.count && apart->seats.at[end].place.pid == pid; end++)
		counter_seat_read(&apart->seats.at[end], &apart->plan, gains);
	counter_gains_flush(gains, &apart->plan, batch, (struct gain_label){ now, span, pid, -1 });
	return end - first;
}

void counter_apart_remove(struct counter_apart *apart, pid_t pid, struct raw_batch *batch,
			  uint64_t now)
{
	for (size_t first = 0; first < apart->seats.count; first++) {
		if (apart->seats.at[first].place.pid != pid)
			continue;

		size_t count = apart_read_process(apart, first, batch, now,
						  sub_or_zero(now, apart->pace.taken));

		apart_close(apart, first, count);
		return;
	}
}

void counter_apart_read(struct counter_apart *apart, struct raw_batch *batch, uint64_t now)
{
	uint64_t span = apart->seats.count ? pace_begin(&apart->pace, now) : 0;

	if (!span)
		return;
	for (size_t first = 0; first < apart->seats.count;)
		first += apart_read_process(apart, first, batch, now, span);
	pace_end(&apart->pace);
}

void counter_apart_deinit(struct counter_apart *apart)
{
	vec_for_each(seat, &apart->seats)
		counter_seat_close(seat);
	vec_free(&apart->seats);
	counter_plan_deinit(&apart->plan);
}
