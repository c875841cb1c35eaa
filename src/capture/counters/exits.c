// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/counters/exits.h"

#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/cursor.h"
#include "base/file.h"
#include "capture/perf/ring.h"

/* A header, a task, and a reading of a group. */
#define REPORT_MOST (40 + 16 * COUNTER_GROUP_MAX)

/* Tasks exit on many CPUs at once, and the kernel orders the reports of one event only. */
struct exit_ring {
	struct perf_ring ring;
	uint32_t counter;
	bool leads;
};

struct counter_exits {
	const struct counter_plan *plan;
	pid_t pid;
	VEC(struct exit_ring) rings;
	struct counter_delta *held; /* these wrap below 0 when a report overtakes a reading */

	/* While draining. */
	const struct exit_ring *ring;
	struct counter_parts *parts;
	uint64_t lost;
};

static bool exits_map(struct perf_ring *ring, pid_t tid, int fd)
{
	if (!perf_ring_init_on(ring, tid, -1, MAX(32 * KIB, (size_t)getpagesize()), 16 * KIB))
		return false;
	if (!ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd))
		return true;
	perf_ring_deinit(ring);
	return false;
}

bool counter_exits_work(void)
{
	const struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = 1,
					      .inherit_stat = 1 };
	AUTO_CLOSE int fd = target_open_event(&(struct target){ .kind = TARGET_THREADS },
					      &(struct target_place){ 0 }, &attr, -1, -1);
	struct perf_ring ring;

	if (fd < 0 || !exits_map(&ring, 0, fd))
		return false;

	pid_t child = fork();

	if (!child)
		_exit(0);
	if (child > 0)
		waitpid(child, NULL, 0);

	bool reported = ring.page->data_head;

	perf_ring_deinit(&ring);
	return reported;
}

struct counter_exits *counter_exits_open(const struct counter_instance *instance,
					 const struct counter_plan *plan)
{
	struct counter_exits *exits = mem_new(struct counter_exits);

	exits->plan = plan;
	exits->pid = instance->place.pid;
	exits->held = mem_alloc(plan->counters.count, sizeof(*exits->held));
	vec_for_each(group, &instance->groups) {
		for (size_t i = 0; i < group->members.count; i++) {
			struct exit_ring ring = { .counter = group->plan->members.at[i].id,
						  .leads = !i };

			if (!exits_map(&ring.ring, instance->place.tid, group->members.at[i].fd)) {
				counter_exits_destroy(exits);
				return NULL;
			}
			vec_push(&exits->rings, ring);
		}
	}
	return exits;
}

void counter_exits_destroy(struct counter_exits *exits)
{
	vec_for_each(ring, &exits->rings)
		perf_ring_deinit(&ring->ring);
	vec_free(&exits->rings);
	free(exits->held);
	free(exits);
}

static void exits_take(void *context, const struct perf_event_header *header)
{
	struct counter_exits *exits = context;
	struct cursor cursor = cursor_over(header + 1, header->size - sizeof(*header));
	uint32_t pid = (uint32_t)cursor_u64(&cursor), id = exits->ring->counter;
	uint64_t first = cursor_u64(&cursor), enabled = cursor_u64(&cursor),
		 running = cursor_u64(&cursor);
	/* A leader reports as a group: a number of values, the times, and the values. */
	uint64_t raw = exits->ring->leads ? cursor_u64(&cursor) : first;

	exits->lost += header->type == PERF_RECORD_LOST ? first : 0;
	if (header->type != PERF_RECORD_READ || !pid || pid == (uint32_t)exits->pid)
		return;

	struct counter_delta *part = &counter_parts_of(exits->parts, exits->plan, pid, -1)[id];

	part->raw += raw;
	part->enabled += enabled;
	part->running += running;
	exits->held[id].raw -= raw;
	exits->held[id].enabled -= enabled;
	exits->held[id].running -= running;
}

uint64_t counter_exits_drain(struct counter_exits *exits, struct counter_parts *parts)
{
	exits->parts = parts;
	exits->lost = 0;
	vec_for_each(ring, &exits->rings) {
		exits->ring = ring;
		/* A loss is told with the next report, and there may be none. */
		if (perf_ring_drain(&ring->ring, exits_take, exits) + REPORT_MOST > ring->ring.size)
			exits->lost++;
	}
	return exits->lost;
}

static uint64_t exits_hold_one(uint64_t *held, uint64_t counted, bool settle)
{
	uint64_t given = settle && (int64_t)(*held + counted) > 0 ? *held + counted : 0;

	*held += counted - given;
	return given;
}

void counter_exits_hold(struct counter_exits *exits, const struct counter_delta *counted,
			bool settle, struct counter_delta *deltas)
{
	for (size_t id = 0; id < exits->plan->counters.count; id++) {
		deltas[id].raw += exits_hold_one(&exits->held[id].raw, counted[id].raw, settle);
		deltas[id].enabled +=
			exits_hold_one(&exits->held[id].enabled, counted[id].enabled, settle);
		deltas[id].running +=
			exits_hold_one(&exits->held[id].running, counted[id].running, settle);
	}
}
