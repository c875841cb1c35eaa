// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/counters/switches.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "capture/perf/ring.h"

#define UNKNOWN_PID UINT32_MAX

struct switched_group {
	const struct open_group *open;
	uint64_t id, timer_id;
	struct group_values last;
	uint64_t slice;		 /* the one that went on from `last` */
	bool has_gap, is_closed; /* since the last charge: it missed the start; it saw the end */
};

struct counter_switches {
	const struct counter_plan *plan;
	int cpu;
	struct perf_ring ring;
	/* Tells of each switch, and names a task that runs on without one. Never multiplexed. */
	int tracker;
	uint64_t tracker_id;
	VEC(struct switched_group) groups;

	uint32_t pid; /* that is running; 0 for none that counts */
	uint64_t slice, since;
	struct counter_delta *deltas; /* of this slice */

	struct counter_parts *parts; /* while draining */
	uint64_t lost;
};

static bool switches_send(const struct counter_switches *self, int fd, uint64_t *id)
{
	return !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, self->ring.fd) &&
	       !ioctl(fd, PERF_EVENT_IOC_ID, id);
}

static bool switches_map(struct counter_switches *self, int epoll)
{
	for (size_t size = MIB; size >= 64 * KIB && !self->ring.page; size /= 2)
		perf_ring_init(&self->ring, (unsigned)self->cpu, size, size / 4);
	if (!self->ring.page || !switches_send(self, self->tracker, &self->tracker_id))
		return false;
	vec_for_each(group, &self->groups)
		if (!switches_send(self, group->open->leader, &group->id) ||
		    (group->open->timer >= 0 &&
		     !switches_send(self, group->open->timer, &group->timer_id)))
			return false;
	return !epoll_ctl(epoll, EPOLL_CTL_ADD, self->ring.fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

struct counter_switches *counter_switches_open(const struct counter_instance *instance,
					       const struct counter_plan *plan, int epoll)
{
	const struct perf_event_attr tracker = { .type = PERF_TYPE_SOFTWARE,
						 .config = PERF_COUNT_SW_CPU_CLOCK,
						 .sample_period = 50 * MSEC,
						 .sample_type = PERF_SAMPLE_IDENTIFIER |
								PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
						 .sample_id_all = 1,
						 .context_switch = 1 };
	struct counter_switches *self = mem_new(struct counter_switches);

	self->plan = plan;
	self->cpu = instance->cpu;
	self->pid = UNKNOWN_PID;
	self->deltas = mem_alloc(plan->counters.count, sizeof(*self->deltas));
	vec_for_each(group, &instance->groups)
		vec_push(&self->groups, (struct switched_group){ .open = group });
	self->tracker =
		target_open_event(instance->target, &instance->place, &tracker, instance->cpu, -1);
	if (self->tracker >= 0 && switches_map(self, epoll))
		return self;
	counter_switches_destroy(self);
	return NULL;
}

void counter_switches_destroy(struct counter_switches *self)
{
	if (self->ring.page)
		perf_ring_deinit(&self->ring);
	file_close_at(&self->tracker);
	vec_free(&self->groups);
	free(self->deltas);
	free(self);
}

void counter_switches_start(struct counter_switches *self)
{
	self->since = clock_now();
	ioctl(self->tracker, PERF_EVENT_IOC_ENABLE, 0);
}

/* A group that was off the PMU at a switch has since counted for two tasks, so for neither. */
static void switches_count(struct counter_switches *self, struct switched_group *group,
			   const struct group_values *now)
{
	uint64_t enabled = sub_or_zero(now->enabled, group->last.enabled);
	uint64_t running = sub_or_zero(now->running, group->last.running);
	bool is_own = group->slice >= self->slice || (enabled == running && !self->lost);

	for (size_t i = 0; is_own && i < group->open->members.count; i++) {
		struct counter_delta *delta = &self->deltas[group->open->plan->members.at[i].id];

		delta->raw += sub_or_zero(now->values[i], group->last.values[i]);
		delta->enabled += enabled;
		delta->running += running;
	}
	group->has_gap |= !is_own;
	group->slice = self->slice;
	group->last.enabled = now->enabled;
	group->last.running = now->running;
	memcpy(group->last.values, now->values, group->open->members.count * sizeof(*now->values));
}

/* Gives the slice so far to its process: its counts, and any time that went uncounted. */
static void switches_charge(struct counter_switches *self, uint64_t time)
{
	struct counter_delta *part =
		self->pid && self->pid != UNKNOWN_PID
			? counter_parts_of(self->parts, self->plan, self->pid, self->cpu)
			: NULL;

	vec_for_each(group, &self->groups) {
		vec_for_each(member, &group->open->plan->members) {
			struct counter_delta *delta = &self->deltas[member->id];

			if (part) {
				part[member->id].raw += delta->raw;
				part[member->id].running += delta->running;
				part[member->id].enabled +=
					group->is_closed && !group->has_gap
						? delta->enabled
						: MAX(sub_or_zero(time, self->since),
						      delta->running);
			}
			*delta = (struct counter_delta){ 0 };
		}
		group->has_gap = group->is_closed = false;
	}
	self->since = time;
}

/*
 * When one switch gives several samples, Linux 6.12 heads them all with the id of the first. So a
 * group is known by its leader's id among the values.
 */
static void switches_take_sample(struct counter_switches *self, struct cursor *cursor)
{
	uint64_t id = cursor_u64(cursor), first = cursor_u64(cursor);
	struct group_values values;

	if (id == self->tracker_id) {
		self->pid = self->pid == UNKNOWN_PID ? (uint32_t)first : self->pid;
		return;
	}
	values.enabled = cursor_u64(cursor);
	values.running = cursor_u64(cursor);
	cursor_u64(cursor); /* the leader's value */

	uint64_t leader = cursor_u64(cursor);

	vec_for_each(group, &self->groups) {
		if (group->id != leader)
			continue;
		for (size_t i = 0; i < group->open->members.count; i++) {
			values.values[i] = cursor_u64(cursor);
			cursor_u64(cursor); /* its id */
		}
		switches_count(self, group, &values);
		group->is_closed = id != group->timer_id;
		group->slice += group->is_closed;
	}
}

/* At a switch come the groups' samples, then the record of leaving, then that of arriving. */
static void switches_take(void *context, const struct perf_event_header *header)
{
	struct counter_switches *self = context;
	struct cursor cursor = cursor_over(header + 1, header->size - sizeof(*header));

	if (header->type == PERF_RECORD_SAMPLE) {
		switches_take_sample(self, &cursor);
		return;
	}
	cursor_u64(&cursor); /* the other task; in a record of loss, an id */
	if (header->type == PERF_RECORD_LOST) {
		self->lost += cursor_u64(&cursor);
		self->pid = 0;
		self->slice += 2;
	}
	if (header->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return;

	uint32_t pid = (uint32_t)cursor_u64(&cursor);
	uint64_t time = cursor_u64(&cursor);

	if (!(header->misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		self->pid = pid;
		self->since = time;
		return;
	}
	/* A thread that has exited leaves without its pid, so that of its arrival is better. */
	if (self->pid == UNKNOWN_PID)
		self->pid = pid;
	switches_charge(self, time);
	self->pid = 0;
	self->slice++;
}

uint64_t counter_switches_drain(struct counter_switches *self, struct counter_parts *parts)
{
	self->parts = parts;
	self->lost = 0;
	perf_ring_drain(&self->ring, switches_take, self);
	return self->lost;
}

uint64_t counter_switches_read(struct counter_switches *self, struct counter_parts *parts)
{
	uint64_t lost = counter_switches_drain(self, parts);

	vec_for_each(group, &self->groups) {
		struct group_values values;

		/* After a switch the snapshot is of no use, and the next sample has it all. */
		if (!counter_group_read(group->open, &values) ||
		    __atomic_load_n(&self->ring.page->data_head, __ATOMIC_ACQUIRE) !=
			    self->ring.page->data_tail)
			return lost + counter_switches_drain(self, parts);
		switches_count(self, group, &values);
		group->is_closed = true;
	}
	if (self->pid != UNKNOWN_PID)
		switches_charge(self, clock_now());
	return lost;
}
