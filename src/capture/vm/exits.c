// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/vm/exits.h"

#include "capture/events/names.h"
#include "capture/perf/set.h"
#include "capture/vm/reasons.h"

#define TRACEPOINT "kvm:kvm_exit"

enum {
	CODE_BITS = 34
};

struct vm_exits {
	struct perf_set set;
	struct vm_reasons reasons;
	const struct vm_exits_reader *reader;
	struct map pids;   /* by tid: its process, or UINT64_MAX if it is not counted */
	struct map counts; /* by tid and code */
	uint64_t lost, read;
};

static bool exits_attach(struct vm_exits *exits, const struct source_setup *setup)
{
	struct error ignored;
	struct target cpus = { .kind = TARGET_CPUS, .cpus = setup->target->cpus };
	AUTO_FREE char *folder = event_tracepoint_folder(SYSFS_ROOT, &ignored);
	AUTO_FREE char *id = folder ? event_read_tracepoint(folder, TRACEPOINT, "id") : NULL;
	AUTO_FREE char *format = id ? event_read_tracepoint(folder, TRACEPOINT, "format") : NULL;

	cpus.places.at = &(struct target_place){ .tid = -1 };
	cpus.places.count = 1;
	if (!format || !vm_reasons_init(&exits->reasons, format) ||
	    !perf_set_init(&exits->set, &cpus, 512 * KIB, 16 * KIB, false, setup->epoll, &ignored))
		return false;
	vec_push(&exits->set.kinds,
		 (struct perf_kind){ .attr = { .type = PERF_TYPE_TRACEPOINT,
					       .config = strtoull(id, NULL, 10),
					       .sample_period = 1,
					       .sample_type = PERF_SAMPLE_RAW } });
	return perf_set_attach(&exits->set);
}

struct vm_exits *vm_exits_open(const struct source_setup *setup, uint64_t now)
{
	struct vm_exits *exits = mem_new(struct vm_exits);

	exits->read = now;
	if (!exits_attach(exits, setup)) {
		vm_exits_destroy(exits);
		return NULL;
	}
	perf_set_start(&exits->set);
	return exits;
}

void vm_exits_destroy(struct vm_exits *exits)
{
	if (!exits)
		return;
	perf_set_deinit(&exits->set);
	vm_reasons_deinit(&exits->reasons);
	map_deinit(&exits->pids);
	map_deinit(&exits->counts);
	free(exits);
}

static void exits_take(void *context, const struct perf_event_header *header)
{
	struct vm_exits *exits = context;
	struct cursor cursor = cursor_over(header + 1, header->size - sizeof(*header));

	cursor_u64(&cursor); /* the event's id */
	if (header->type == PERF_RECORD_LOST)
		exits->lost += cursor_u64(&cursor);
	if (header->type != PERF_RECORD_SAMPLE)
		return;

	uint32_t pid = cursor_u32(&cursor), tid = cursor_u32(&cursor);
	uint64_t time = cursor_u64(&cursor);

	cursor_take(&cursor, 12); /* the CPU, and the size of the rest */
	if (!map_get(&exits->pids, tid)) {
		const struct raw_event exit = { .time = time, .pid = pid, .tid = tid };
		bool taken = pid && exits->reader->takes(exits->reader->context, &exit,
							 vm_reasons_vcpu(&exits->reasons, cursor));

		map_put(&exits->pids, tid, taken ? pid : UINT64_MAX);
	}

	uint64_t key = (uint64_t)tid << CODE_BITS | vm_reasons_code(&exits->reasons, cursor);

	map_put(&exits->counts, key, map_get(&exits->counts, key) + 1);
}

void vm_exits_drain(struct vm_exits *exits, const struct vm_exits_reader *reader)
{
	exits->reader = reader;
	vec_for_each(cpu, &exits->set.cpus)
		perf_ring_drain(&cpu->ring, exits_take, exits);
}

void vm_exits_read(struct vm_exits *exits, struct raw_batch *batch, uint64_t now)
{
	struct vm_exit_row row = { .span = sub_or_zero(now, exits->read), .count = exits->lost };

	raw_batch_add_row(batch, now, TABLE_VM_EXIT, &row, NULL);
	map_for_each(slot, &exits->counts) {
		uint64_t tid = slot->key >> CODE_BITS, pid = map_get(&exits->pids, tid);

		if (pid == UINT64_MAX)
			continue;

		AUTO_FREE char *reason =
			vm_reasons_name(&exits->reasons, slot->key - (tid << CODE_BITS));

		row.count = slot->value;

		struct raw_event *event = raw_batch_add_row(batch, now, TABLE_VM_EXIT, &row,
							    (const char *[]){ reason });

		event->pid = (uint32_t)pid;
		event->tid = (uint32_t)tid;
	}
	map_deinit(&exits->pids);
	map_deinit(&exits->counts);
	exits->lost = 0;
	exits->read = now;
	perf_set_revive(&exits->set);
}
