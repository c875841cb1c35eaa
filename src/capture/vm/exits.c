// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/vm/exits.h"

#include <signal.h>

#include "base/clock.h"
#include "capture/perf/set.h"
#include "capture/vm/reasons.h"

#define RING_MOST MIB
#define RING_LEAST (16 * KIB)

enum {
	ADDRESSES_MAX = 32, /* for each thread and reason in one reading */
	USER_ADDRESS = 1
};

/* An exit from a guest, or an entry. */
struct crossing {
	uint64_t time, code, address;
	uint32_t pid, tid, vcpu;
	bool is_exit;
};

/* The exits of one thread that have one reason and address. */
struct tally {
	uint64_t code, address, count, duration;
	uint32_t pid, tid;
};

/* The events on whole CPUs, or on the threads of one VM. */
struct watch {
	struct perf_set set;
	pid_t pid; /* or 0 */
	bool has_ended;
};

struct vm_exits {
	const struct target *target;
	int epoll;
	struct perf_event_attr exit, entry;
	struct vm_reasons reasons;
	VEC(struct watch *) watches;
	struct watch *draining;

	VEC(struct crossing) crossings; /* not yet paired */
	struct map last_exits;		/* by tid: a struct crossing, which is_exit until it ends */
	uint64_t lost, lost_until;	/* exits from before then may have missed their entry */

	/* Since the last reading. */
	uint64_t read;
	struct map is_counted; /* by tid: 1, or 2 if it is not */
	VEC(struct tally) tallies;
	struct map places;    /* in `tallies`, plus 1 */
	struct map addresses; /* how many each thread and reason has */
};

static void watch_destroy(struct watch *watch)
{
	perf_set_deinit(&watch->set);
	free(watch);
}

/* Takes `watch`. What `target` points to must last, but for its places. */
static bool exits_watch(struct vm_exits *exits, struct watch *watch, const struct target *target)
{
	struct error ignored;

	if (perf_set_init(&watch->set, target, RING_MOST, RING_LEAST, false, exits->epoll,
			  &ignored)) {
		vec_push(&watch->set.kinds, (struct perf_kind){ .attr = exits->entry });
		vec_push(&watch->set.kinds, (struct perf_kind){ .attr = exits->exit, .tag = 1 });
		if (perf_set_attach(&watch->set)) {
			perf_set_start(&watch->set);
			vec_push(&exits->watches, watch);
			return true;
		}
	}
	watch_destroy(watch);
	return false;
}

static bool exits_attach(struct vm_exits *exits)
{
	struct error ignored;
	struct target cpus = { .kind = TARGET_CPUS, .cpus = exits->target->cpus };
	AUTO_FREE char *format = tracepoint_describe("kvm:kvm_exit", &exits->exit, &ignored);
	AUTO_FREE char *entry = tracepoint_describe("kvm:kvm_entry", &exits->entry, &ignored);

	if (!format || !entry || !vm_reasons_init(&exits->reasons, format))
		return false;
	exits->exit.sample_type = PERF_SAMPLE_RAW;
	if (target_is_tasks(exits->target))
		return true;
	cpus.places.at = &(struct target_place){ .tid = -1 };
	cpus.places.count = 1;
	return exits_watch(exits, mem_new(struct watch), &cpus);
}

struct vm_exits *vm_exits_open(const struct source_setup *setup, uint64_t now)
{
	struct vm_exits *exits = mem_new(struct vm_exits);

	*exits = (struct vm_exits){ .target = setup->target, .epoll = setup->epoll, .read = now };
	if (exits_attach(exits))
		return exits;
	vm_exits_destroy(exits);
	return NULL;
}

void vm_exits_follow(struct vm_exits *exits, pid_t pid)
{
	if (!exits || !target_is_tasks(exits->target))
		return;

	struct watch *watch = mem_new(struct watch);
	struct target vm = { .kind = TARGET_PROCESSES, .cpus = exits->target->cpus };

	watch->pid = pid;
	vm.ids.at = &watch->pid;
	vm.ids.count = 1;
	vm.places.at = &(struct target_place){ pid, pid };
	vm.places.count = 1;
	exits_watch(exits, watch, &vm);
}

static void exits_clear_reading(struct vm_exits *exits)
{
	exits->tallies.count = 0;
	map_deinit(&exits->is_counted);
	map_deinit(&exits->places);
	map_deinit(&exits->addresses);
}

void vm_exits_destroy(struct vm_exits *exits)
{
	if (!exits)
		return;
	vec_for_each(watch, &exits->watches)
		watch_destroy(*watch);
	vec_free(&exits->watches);
	vm_reasons_deinit(&exits->reasons);
	vec_free(&exits->crossings);
	map_for_each(slot, &exits->last_exits)
		free(slot->pointer);
	map_deinit(&exits->last_exits);
	exits_clear_reading(exits);
	vec_free(&exits->tallies);
	free(exits);
}

static void exits_take(void *context, const struct perf_event_header *header)
{
	struct vm_exits *exits = context;
	struct cursor cursor = cursor_over(header + 1, header->size - sizeof(*header));
	struct crossing crossing = { 0 };
	uint64_t id = cursor_u64(&cursor);

	if (header->type == PERF_RECORD_LOST) {
		/* Half of them were entries. */
		exits->lost += (cursor_u64(&cursor) + 1) / 2;
		cursor_u64(&cursor); /* the pid and tid */

		uint64_t time = cursor_u64(&cursor);

		exits->lost_until = MAX(exits->lost_until, time);
	}
	if (header->type != PERF_RECORD_SAMPLE)
		return;
	crossing.pid = cursor_u32(&cursor);
	crossing.tid = cursor_u32(&cursor);
	crossing.time = cursor_u64(&cursor);

	uint16_t cpu = (uint16_t)cursor_u64(&cursor);

	/* A VM's children inherit its events, and have their own if they are VMs too. */
	if (!crossing.pid || (exits->draining->pid && (pid_t)crossing.pid != exits->draining->pid))
		return;
	if (perf_set_is_repeat(&exits->draining->set, id, crossing.tid, cpu))
		return;
	if (cursor.left) {
		struct cursor record = cursor_split(&cursor, cursor_u32(&cursor));
		uint64_t address = vm_reasons_address(&exits->reasons, record);

		crossing.is_exit = true;
		crossing.code = vm_reasons_code(&exits->reasons, record);
		crossing.vcpu = vm_reasons_vcpu(&exits->reasons, record);
		crossing.address = address >> 63 || !address ? address : USER_ADDRESS;
	}
	vec_push(&exits->crossings, crossing);
}

static struct tally *exits_tally(struct vm_exits *exits, const struct crossing *exit)
{
	uint64_t reason = map_mix(exit->tid, exit->code), address = exit->address;
	size_t place = map_get(&exits->places, map_mix(reason, address));

	if (!place && address > USER_ADDRESS) {
		uint64_t count = map_get(&exits->addresses, reason) + 1;

		map_put(&exits->addresses, reason, count);
		if (count > ADDRESSES_MAX) {
			address = 0;
			place = map_get(&exits->places, map_mix(reason, address));
		}
	}
	if (!place) {
		vec_push(&exits->tallies, (struct tally){ .code = exit->code,
							  .address = address,
							  .pid = exit->pid,
							  .tid = exit->tid });
		place = exits->tallies.count;
		map_put(&exits->places, map_mix(reason, address), place);
	}
	return &exits->tallies.at[place - 1];
}

static bool exits_is_counted(struct vm_exits *exits, const struct vm_exits_reader *reader,
			     const struct crossing *exit)
{
	if (!map_get(&exits->is_counted, exit->tid)) {
		struct raw_event event = { .time = exit->time, .pid = exit->pid, .tid = exit->tid };

		map_put(&exits->is_counted, exit->tid,
			reader->takes(reader->context, &event, exit->vcpu) ? 1 : 2);
	}
	return map_get(&exits->is_counted, exit->tid) == 1;
}

static void exits_pair(struct vm_exits *exits, const struct vm_exits_reader *reader,
		       const struct crossing *crossing)
{
	struct crossing *last = map_get_pointer(&exits->last_exits, crossing->tid);

	if (!crossing->is_exit) {
		if (last && last->is_exit && last->pid == crossing->pid &&
		    last->time >= exits->lost_until)
			exits_tally(exits, last)->duration += crossing->time - last->time;
		if (last)
			last->is_exit = false;
		return;
	}
	if (!exits_is_counted(exits, reader, crossing))
		return;
	if (!last) {
		last = mem_new(struct crossing);
		map_put_pointer(&exits->last_exits, crossing->tid, last);
	}
	*last = *crossing;
	exits_tally(exits, crossing)->count++;
}

static int crossings_compare(const void *a, const void *b)
{
	return COMPARE(((const struct crossing *)a)->time, ((const struct crossing *)b)->time);
}

/* A vCPU can move to another CPU between an exit and the entry, so the rings are merged. */
void vm_exits_drain(struct vm_exits *exits, const struct vm_exits_reader *reader)
{
	uint64_t began = clock_now();
	size_t done = 0;

	vec_for_each(watch, &exits->watches) {
		exits->draining = *watch;
		vec_for_each(cpu, &(*watch)->set.cpus)
			perf_ring_drain(&cpu->ring, exits_take, exits);
	}
	vec_sort(&exits->crossings, crossings_compare);
	for (; done < exits->crossings.count && exits->crossings.at[done].time <= began; done++)
		exits_pair(exits, reader, &exits->crossings.at[done]);
	vec_remove(&exits->crossings, 0, done);
}

/* A VM's rings are kept for one reading after its end, so that they are drained. */
static void exits_forget_ended(struct vm_exits *exits)
{
	VEC(uint64_t) ended = { 0 };
	size_t kept = 0;

	vec_for_each(watch, &exits->watches) {
		if ((*watch)->has_ended) {
			watch_destroy(*watch);
			continue;
		}
		(*watch)->has_ended = (*watch)->pid && kill((*watch)->pid, 0) && errno == ESRCH;
		perf_set_revive(&(*watch)->set);
		exits->watches.at[kept++] = *watch;
	}
	exits->watches.count = kept;
	map_for_each(slot, &exits->last_exits)
		if (!map_get(&exits->is_counted, slot->key) && kill((pid_t)slot->key, 0) &&
		    errno == ESRCH)
			vec_push(&ended, slot->key);
	vec_for_each(tid, &ended) {
		free(map_get_pointer(&exits->last_exits, *tid));
		map_remove(&exits->last_exits, *tid);
	}
	vec_free(&ended);
}

void vm_exits_read(struct vm_exits *exits, struct raw_batch *batch, uint64_t now)
{
	struct vm_exit_row row = { .span = sub_or_zero(now, exits->read), .count = exits->lost };

	if (exits->watches.count)
		raw_batch_add_row(batch, now, TABLE_VM_EXIT, &row, NULL);
	vec_for_each(tally, &exits->tallies) {
		AUTO_FREE char *reason = vm_reasons_name(&exits->reasons, tally->code);

		row.count = tally->count;
		row.duration = tally->duration;

		struct raw_event *event = raw_batch_add_row(batch, now, TABLE_VM_EXIT, &row,
							    (const char *[]){ reason });

		event->pid = tally->pid;
		event->tid = tally->tid;
		event->row.guest_ip = tally->address;
	}
	exits_forget_ended(exits);
	exits_clear_reading(exits);
	exits->lost = 0;
	exits->read = now;
}
