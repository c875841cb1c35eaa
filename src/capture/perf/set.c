// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/set.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/doctor/diagnosis.h"

enum {
	ATTACH_ROUNDS = 16
};

/* Thread ids are used again, so a choice between duplicate events must expire. */
#define CHOICE_LIFE (2 * SEC)

static bool perf_set_map(struct perf_set *set, bool eager)
{
	cpuset_for_each(number, &set->target.cpus) {
		struct perf_cpu cpu = { .number = number, .sentinel = -1 };

		if (!perf_ring_init(&cpu.ring, number, set->ring_size,
				    eager ? 1 : set->ring_size / 4)) {
			int refusal = errno;

			while (set->cpus.count)
				perf_ring_deinit(&set->cpus.at[--set->cpus.count].ring);
			errno = refusal;
			return false;
		}
		vec_push(&set->cpus, cpu);
	}
	return true;
}

bool perf_set_init(struct perf_set *set, const struct target *target, size_t most, size_t least,
		   bool eager, int epoll, struct error *err)
{
	size_t page = (size_t)getpagesize();

	*set = (struct perf_set){ .target = *target, .ring_size = MAX(most, page) };
	set->target.places.at =
		mem_copy(target->places.at, target->places.count * sizeof(*target->places.at));
	set->target.places.capacity = target->places.count;
	/* Linux 6.0 added this. */
	set->counts_lost = !diagnosis_try_event((struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1, .read_format = PERF_FORMAT_LOST });
	while (!perf_set_map(set, eager)) {
		if (errno != EPERM && errno != ENOMEM)
			return diagnosis_perf_refused(errno, err);
		set->ring_size /= 2;
		if (set->ring_size < MAX(least, page))
			return diagnosis_fail(diagnosis_of_locked_memory(), err);
	}
	vec_for_each(cpu, &set->cpus)
		if (epoll_ctl(epoll, EPOLL_CTL_ADD, cpu->ring.fd,
			      &(struct epoll_event){ .events = EPOLLIN | EPOLLET }))
			return error_errno(err, "cannot wait for the ring of CPU %u", cpu->number);
	return true;
}

static void perf_cpu_detach(struct perf_cpu *cpu)
{
	vec_for_each(handle, &cpu->handles)
		close(handle->fd);
	cpu->handles.count = 0;
	cpu->lost_by_records = cpu->lost_told = cpu->sentinel_time = 0;
	file_close_at(&cpu->sentinel);
}

void perf_set_deinit(struct perf_set *set)
{
	vec_for_each(cpu, &set->cpus) {
		perf_cpu_detach(cpu);
		perf_ring_deinit(&cpu->ring);
		vec_free(&cpu->handles);
	}
	vec_free(&set->cpus);
	vec_free(&set->kinds);
	vec_free(&set->target.places);
	map_deinit(&set->owners);
	map_deinit(&set->chosen);
}

static bool perf_set_open_place(struct perf_set *set, struct perf_cpu *cpu, uint32_t place)
{
	int leader = -1;

	for (uint32_t k = 0; k < set->kinds.count; k++) {
		const struct perf_kind *kind = &set->kinds.at[k];
		uint64_t id;

		if (kind->cpus && !cpuset_has(kind->cpus, cpu->number))
			continue;
		set->failed_kind = k;

		int fd = target_open_event(&set->target, &set->target.places.at[place], &kind->attr,
					   (int)cpu->number, kind->is_member ? leader : -1);

		if (fd < 0)
			return target_place_is_gone(&set->target, errno);
		vec_push(&cpu->handles, (struct perf_handle){ fd, k, place });
		if (kind->is_member)
			continue;
		leader = fd;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->ring.fd) ||
		    ioctl(fd, PERF_EVENT_IOC_ID, &id))
			return false;
		map_put(&set->owners, id, (uint64_t)(place + 1) << 32 | k);
	}
	return true;
}

static bool perf_cpu_open_sentinel(struct perf_cpu *cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED };

	cpu->sentinel =
		target_open_event(&(struct target){ .kind = TARGET_CPUS },
				  &(struct target_place){ .tid = -1 }, &attr, (int)cpu->number, -1);
	return cpu->sentinel >= 0 && !ioctl(cpu->sentinel, PERF_EVENT_IOC_ENABLE, 0);
}

bool perf_set_attach(struct perf_set *set)
{
	uint32_t place = 0;

	vec_for_each(kind, &set->kinds) {
		kind->attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID |
					  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
		kind->attr.sample_id_all = 1;
		if (set->counts_lost)
			kind->attr.read_format |= PERF_FORMAT_LOST;
	}
	if (!target_is_tasks(&set->target))
		vec_for_each(cpu, &set->cpus)
			perf_cpu_open_sentinel(cpu);
	/* A thread that starts meanwhile inherits only if its creator already had the events. */
	target_add_new_threads(&set->target);
	for (unsigned round = 1;; round++) {
		for (; place < set->target.places.count; place++)
			vec_for_each(cpu, &set->cpus)
				if (!perf_set_open_place(set, cpu, place))
					return false;
		if (round == ATTACH_ROUNDS || !target_add_new_threads(&set->target))
			return true;
		set->has_late_places = true;
	}
}

static void perf_cpu_start(const struct perf_set *set, const struct perf_cpu *cpu)
{
	vec_for_each(handle, &cpu->handles) {
		const struct perf_kind *kind = &set->kinds.at[handle->kind];

		if (!kind->is_member && !kind->attr.disabled)
			ioctl(handle->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

void perf_set_start(struct perf_set *set)
{
	if (!target_starts_at_exec(&set->target))
		vec_for_each(cpu, &set->cpus)
			perf_cpu_start(set, cpu);
}

void perf_set_switch(struct perf_set *set, size_t kind, bool on)
{
	if (set->kinds.at[kind].is_member || set->kinds.at[kind].attr.disabled == !on)
		return;
	set->kinds.at[kind].attr.disabled = !on;
	vec_for_each(cpu, &set->cpus)
		vec_for_each(handle, &cpu->handles)
			if (handle->kind == kind)
				ioctl(handle->fd,
				      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void perf_set_close_first(struct perf_set *set, size_t kinds)
{
	vec_for_each(cpu, &set->cpus) {
		size_t kept = 0;

		vec_for_each(handle, &cpu->handles) {
			if (handle->kind < kinds)
				close(handle->fd);
			else
				cpu->handles.at[kept++] = *handle;
		}
		cpu->handles.count = kept;
	}
}

void perf_set_stop(struct perf_set *set)
{
	for (size_t kind = 0; kind < set->kinds.count; kind++)
		perf_set_switch(set, kind, false);
}

bool perf_set_revive(struct perf_set *set)
{
	bool revived = false;

	/* The events of a task follow it to any CPU by themselves. */
	if (target_is_tasks(&set->target))
		return false;
	vec_for_each(cpu, &set->cpus) {
		uint64_t count_and_time[2];

		if (read(cpu->sentinel, count_and_time, sizeof(count_and_time)) > 0 &&
		    count_and_time[1] != cpu->sentinel_time) {
			cpu->sentinel_time = count_and_time[1];
			continue;
		}
		perf_cpu_detach(cpu);
		if (perf_cpu_open_sentinel(cpu) && perf_set_open_place(set, cpu, 0)) {
			perf_cpu_start(set, cpu);
			revived = true;
		} else {
			perf_cpu_detach(cpu);
		}
	}
	return revived;
}

bool perf_set_retry_pinned(struct perf_set *set)
{
	bool failed = false;

	vec_for_each(cpu, &set->cpus) {
		vec_for_each(handle, &cpu->handles) {
			const struct perf_kind *kind = &set->kinds.at[handle->kind];
			uint64_t words[3 + 3 * EVENTS_MAX];

			if (!kind->attr.pinned || kind->attr.disabled ||
			    read(handle->fd, words, sizeof(words)))
				continue;
			failed = true;
			ioctl(handle->fd, PERF_EVENT_IOC_ENABLE, 0);
		}
	}
	return failed;
}

struct perf_visit {
	struct perf_set *set;
	struct perf_cpu *cpu;
	const struct perf_reader *reader;
};

bool perf_set_is_repeat(struct perf_set *set, uint64_t id, uint32_t writer, uint16_t cpu)
{
	if (!set->has_late_places)
		return false;

	uint64_t owner = map_get(&set->owners, id), place = owner >> 32;
	uint64_t key =
		(uint64_t)writer << 32 | (uint64_t)cpu << 16 | set->kinds.at[(uint32_t)owner].tag;

	if (!map_get(&set->chosen, key))
		map_put(&set->chosen, key, place);
	return map_get(&set->chosen, key) != place;
}

/*
 * From Linux 6.3, the software events that one occurrence overflows share their sample: each
 * carries the id and the time of the first. Clocks have timers of their own.
 */
static bool perf_kind_is_shared(const struct perf_kind *kind)
{
	uint64_t config = kind->attr.config;

	return kind->attr.type == PERF_TYPE_SOFTWARE && !kind->is_member &&
	       config != PERF_COUNT_SW_CPU_CLOCK && config != PERF_COUNT_SW_TASK_CLOCK &&
	       config != PERF_COUNT_SW_DUMMY;
}

/* The only kind that can have copied a sample of `first`, or for NULL another profiler's; or NULL.
 */
static const struct perf_kind *perf_set_find_copier(const struct perf_set *set,
						    const struct perf_kind *first)
{
	const struct perf_kind *found = NULL;

	vec_for_each(kind, &set->kinds) {
		if (!perf_kind_is_shared(kind) ||
		    (first && (kind->tag == first->tag || kind->attr.config != first->attr.config)))
			continue;
		if (found && found->tag != kind->tag)
			return NULL;
		found = kind;
	}
	return found;
}

/* Takes a sample if it has another event's id. `named` is the kind with that id, or NULL. */
static bool perf_set_take_copy(const struct perf_visit *visit, const struct perf_kind *named,
			       const struct perf_event_header *header)
{
	/* After the header come the id, the ip, the pid and tid, and the time. */
	const uint64_t *words = (const void *)header;
	const struct perf_reader *reader = visit->reader;
	struct perf_cpu *cpu = visit->cpu;
	struct perf_record record;

	if (named && !perf_kind_is_shared(named))
		return false;

	bool repeats = words[1] == cpu->last_id && words[4] == cpu->last_time;

	cpu->last_id = words[1];
	cpu->last_time = words[4];
	if (named && !repeats)
		return false;

	const struct perf_kind *kind = perf_set_find_copier(visit->set, named);

	/* A thread with two events of one kind gives each sample twice. */
	if (named && !kind)
		return visit->set->has_late_places;
	if (kind && perf_record_parse(&kind->attr, header, header->size, &record) == PERF_EVENT) {
		/* Another profiler may use another clock. */
		record.event.time = MIN(record.event.time, clock_now());
		reader->event(reader->context, kind, &record);
	} else {
		raw_batch_add_loss(reader->batch, reader->now, cpu->number, reader->cause, 1);
	}
	return true;
}

static void perf_set_take(void *context, const struct perf_event_header *header)
{
	const struct perf_visit *visit = context;
	const struct perf_reader *reader = visit->reader;
	struct perf_set *set = visit->set;
	const uint64_t *words = (const void *)header;
	/* PERF_SAMPLE_IDENTIFIER is first in a sample, and last in the others. */
	uint64_t id = words[header->type == PERF_RECORD_SAMPLE ? 1 : header->size / 8 - 1];
	uint64_t owner = map_get(&set->owners, id);
	const struct perf_kind *kind = &set->kinds.at[(uint32_t)owner];
	struct perf_record record;

	if (header->type == PERF_RECORD_SAMPLE &&
	    perf_set_take_copy(visit, owner ? kind : NULL, header))
		return;
	switch (perf_record_parse(&kind->attr, header, header->size, &record)) {
	case PERF_EVENT:
		if (!perf_set_is_repeat(set, id, record.writer, record.event.cpu))
			reader->event(reader->context, kind, &record);
		break;
	case PERF_LOST:
		if (header->type == PERF_RECORD_LOST)
			visit->cpu->lost_by_records += record.lost;
		else
			raw_batch_add_loss(reader->batch, reader->now, visit->cpu->number,
					   reader->cause, record.lost);
		break;
	case PERF_THROTTLED:
		raw_batch_add_loss(reader->batch, record.event.time, visit->cpu->number,
				   LOSS_THROTTLED, 1);
		break;
	case PERF_MALFORMED:
		raw_batch_add_loss(reader->batch, reader->now, visit->cpu->number, reader->cause,
				   1);
		break;
	case PERF_IGNORED:
		break;
	}
}

static uint64_t perf_cpu_count_lost(const struct perf_set *set, const struct perf_cpu *cpu)
{
	uint64_t lost = 0;

	vec_for_each(handle, &cpu->handles) {
		const struct perf_kind *kind = &set->kinds.at[handle->kind];
		uint64_t words[3 + 3 * EVENTS_MAX];
		ssize_t size = kind->is_member || kind->is_auxiliary
				       ? 0
				       : read(handle->fd, words, sizeof(words));
		struct cursor cursor = cursor_over(words, MAX(size, 0));
		struct perf_value leader;

		if (perf_values_parse(kind->attr.read_format, &cursor, &leader, 1))
			lost += leader.lost;
	}
	return lost;
}

bool perf_set_drain(struct perf_set *set, const struct perf_reader *reader)
{
	bool any_lost = false;

	if (reader->now > set->chosen_since + CHOICE_LIFE) {
		map_deinit(&set->chosen);
		set->chosen_since = reader->now;
	}
	vec_for_each(cpu, &set->cpus) {
		size_t used = perf_ring_drain(&cpu->ring, perf_set_take,
					      &(struct perf_visit){ set, cpu, reader });
		uint64_t lost = cpu->lost_by_records;

		if (reader->audit || (reader->audit_if_full && used > set->ring_size / 4 * 3)) {
			uint64_t counted = perf_cpu_count_lost(set, cpu);

			lost = MAX(lost, counted);
		}
		if (lost <= cpu->lost_told)
			continue;
		raw_batch_add_loss(reader->batch, reader->now, cpu->number, reader->cause,
				   lost - cpu->lost_told);
		cpu->lost_told = lost;
		any_lost = true;
	}
	return any_lost;
}
