// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/record.h"

#include <sys/mman.h>

/* PERF_SAMPLE_BRANCH_COUNTERS, which older headers lack. */
#define BRANCH_COUNTERS (1U << 19)

static uint64_t take_if(struct cursor *cursor, uint64_t present)
{
	return present ? cursor_u64(cursor) : 0;
}

size_t perf_values_parse(uint64_t read_format, struct cursor *cursor, struct perf_value *values,
			 size_t most)
{
	bool group = read_format & PERF_FORMAT_GROUP;
	uint64_t first = cursor_u64(cursor), count = group ? first : 1;

	take_if(cursor, read_format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	take_if(cursor, read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	for (uint64_t i = 0; i < count && !cursor->failed; i++) {
		struct perf_value value = { .value = group ? cursor_u64(cursor) : first };

		value.id = take_if(cursor, read_format & PERF_FORMAT_ID);
		value.lost = take_if(cursor, read_format & PERF_FORMAT_LOST);
		if (i < most)
			values[i] = value;
	}
	return cursor->failed ? 0 : MIN(count, most);
}

static void take_task(struct cursor *cursor, struct raw_event *event)
{
	event->pid = cursor_u32(cursor);
	event->tid = cursor_u32(cursor);
}

static void take_cpu(struct cursor *cursor, uint64_t type, struct raw_event *event)
{
	if (type & PERF_SAMPLE_CPU) {
		uint32_t cpu = (uint32_t)cursor_u64(cursor);

		event->cpu = (uint16_t)MIN(cpu, CPU_NONE);
	}
}

static void take_ids(struct cursor *cursor, uint64_t type, struct perf_record *record)
{
	if (type & PERF_SAMPLE_ID)
		record->id = cursor_u64(cursor);
	take_if(cursor, type & PERF_SAMPLE_STREAM_ID);
	take_cpu(cursor, type, &record->event);
}

/* A chain is runs of addresses, each after a marker that says whose they are. */
static void take_chain(struct cursor *cursor, const struct perf_event_attr *attr,
		       struct raw_sample *sample)
{
	/* A perf.data may leave the limit out, and then it was the kernel's setting at the time. */
	int limit = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;
	uint64_t count = cursor_u64(cursor);
	uint64_t context = sample->mode == MODE_USER ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;

	while (count && !cursor->failed) {
		const void *run = cursor->at;
		uint64_t next = 0;
		uint16_t length = 0;

		while (count && !cursor->failed) {
			count--;
			next = cursor_u64(cursor);
			if (next >= (uint64_t)PERF_CONTEXT_MAX)
				break;
			length++;
		}
		if (length && context == (uint64_t)PERF_CONTEXT_KERNEL) {
			sample->kernel_chain = run;
			sample->kernel_count = length;
		} else if (length && context == (uint64_t)PERF_CONTEXT_USER) {
			sample->user_chain = run;
			sample->user_count = length;
		}
		context = next;
	}
	sample->kernel_cut = sample->kernel_count == limit;
	if (sample->user_count && sample->kernel_count + sample->user_count == limit)
		sample->copy_end = COPY_END_LIMIT;
}

static void skip_branches(struct cursor *cursor, const struct perf_event_attr *attr)
{
	uint64_t count = cursor_u64(cursor);

	take_if(cursor, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor_take_array(cursor, count, attr->branch_sample_type & BRANCH_COUNTERS ? 32 : 24);
}

static void take_user_state(struct cursor *cursor, const struct perf_event_attr *attr,
			    struct raw_sample *sample)
{
	uint64_t abi = take_if(cursor, attr->sample_type & PERF_SAMPLE_REGS_USER);

	if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
		sample->is_32bit = abi == PERF_SAMPLE_REGS_ABI_32;
		sample->register_mask = attr->sample_regs_user;
		sample->registers =
			cursor_take_array(cursor, __builtin_popcountll(attr->sample_regs_user), 8);
	}

	uint64_t size = take_if(cursor, attr->sample_type & PERF_SAMPLE_STACK_USER);

	if (size) {
		sample->stack = cursor_take(cursor, size);

		uint64_t filled = cursor_u64(cursor);

		sample->stack_size = (uint32_t)MIN(filled, size);
		sample->copy_end = filled < size ? COPY_END_ABSENT : COPY_END_LIMIT;
		/* Code that is unwound from a copy need not keep frame pointers. */
		if (!filled && sample->registers)
			sample->user_count = 0;
	}
}

static enum sample_mode mode_of(uint16_t misc)
{
	switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
	case PERF_RECORD_MISC_HYPERVISOR:
		return MODE_KERNEL;
	case PERF_RECORD_MISC_GUEST_KERNEL:
		return MODE_GUEST_KERNEL;
	case PERF_RECORD_MISC_GUEST_USER:
		return MODE_GUEST_USER;
	default:
		return MODE_USER;
	}
}

static void parse_sample(struct cursor *cursor, const struct perf_event_attr *attr, uint16_t misc,
			 struct perf_record *record)
{
	struct raw_sample *sample = &record->event.sample;
	uint64_t type = attr->sample_type;

	record->event.kind = RAW_SAMPLE;
	record->id = take_if(cursor, type & PERF_SAMPLE_IDENTIFIER);
	sample->mode = mode_of(misc);
	sample->ip = take_if(cursor, type & PERF_SAMPLE_IP);
	sample->precise = sample->ip && (attr->precise_ip || misc & PERF_RECORD_MISC_EXACT_IP);
	if (type & PERF_SAMPLE_TID)
		take_task(cursor, &record->event);
	record->event.time = take_if(cursor, type & PERF_SAMPLE_TIME);
	take_if(cursor, type & PERF_SAMPLE_ADDR);
	take_ids(cursor, type, record);
	if (type & PERF_SAMPLE_PERIOD)
		sample->weight = cursor_u64(cursor);
	else
		sample->weight = attr->freq ? 1 : attr->sample_period;
	if (type & PERF_SAMPLE_READ) {
		record->values = *cursor;
		perf_values_parse(attr->read_format, cursor, NULL, 0);
	}
	if (type & PERF_SAMPLE_CALLCHAIN)
		take_chain(cursor, attr, sample);
	if (type & PERF_SAMPLE_RAW)
		record->raw = cursor_split(cursor, cursor_u32(cursor));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(cursor, attr);
	take_user_state(cursor, attr, sample);
}

/* Cuts the sample_id part off the end of a record that is no sample. */
static void parse_trailer(struct cursor *cursor, uint64_t type, struct perf_record *record)
{
	size_t size =
		8 * (size_t)__builtin_popcountll(type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
							 PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
							 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
	struct cursor trailer = *cursor;

	*cursor = cursor_split(&trailer, size <= trailer.left ? trailer.left - size : UINT64_MAX);
	if (type & PERF_SAMPLE_TID)
		take_task(&trailer, &record->event);
	record->event.time = take_if(&trailer, type & PERF_SAMPLE_TIME);
	take_ids(&trailer, type, record);
	if (type & PERF_SAMPLE_IDENTIFIER)
		record->id = cursor_u64(&trailer);
}

static void take_identity(struct cursor *cursor, uint16_t misc, struct mapping *mapping)
{
	struct cursor identity = cursor_split(cursor, 24);

	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)cursor_u32(&identity);
		const void *bytes = cursor_take(&identity, BUILD_ID_MAX);

		mapping->build_id_size = bytes ? MIN(size, BUILD_ID_MAX) : 0;
		if (bytes)
			memcpy(mapping->build_id, bytes, mapping->build_id_size);
	} else {
		mapping->major = cursor_u32(&identity);
		mapping->minor = cursor_u32(&identity);
		mapping->inode = cursor_u64(&identity);
	}
}

static enum perf_outcome parse_mmap(struct cursor *cursor, const struct perf_event_header *header,
				    struct raw_event *event)
{
	enum sample_mode mode = mode_of(header->misc);

	event->kind = mode == MODE_KERNEL ? RAW_KERNEL_MMAP : RAW_MMAP;
	take_task(cursor, event);
	event->mmap.start = cursor_u64(cursor);
	event->mmap.length = cursor_u64(cursor);
	event->mmap.file_offset = cursor_u64(cursor);
	if (header->type == PERF_RECORD_MMAP2) {
		take_identity(cursor, header->misc, &event->mmap);
		cursor_u64(cursor); /* protection and flags */
	}
	event->mmap.path = cursor_string(cursor);
	if (mode >= MODE_GUEST_KERNEL || header->misc & PERF_RECORD_MISC_MMAP_DATA)
		return PERF_IGNORED;
	return PERF_EVENT;
}

static void parse_fork(struct cursor *cursor, struct raw_event *event)
{
	event->pid = cursor_u32(cursor);
	event->fork.parent_pid = cursor_u32(cursor);
	event->tid = cursor_u32(cursor);
	event->fork.parent_tid = cursor_u32(cursor);

	uint64_t time = cursor_u64(cursor);

	if (!event->time)
		event->time = time;
}

static enum perf_outcome parse_other(struct cursor *cursor, const struct perf_event_header *header,
				     struct perf_record *record)
{
	struct raw_event *event = &record->event;

	switch (header->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return parse_mmap(cursor, header, event);
	case PERF_RECORD_COMM:
		event->kind = RAW_COMM;
		take_task(cursor, event);
		event->comm.name = cursor_string(cursor);
		event->comm.is_exec = header->misc & PERF_RECORD_MISC_COMM_EXEC;
		return PERF_EVENT;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		event->kind = header->type == PERF_RECORD_FORK ? RAW_FORK : RAW_EXIT;
		parse_fork(cursor, event);
		return PERF_EVENT;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		event->kind =
			header->misc & PERF_RECORD_MISC_SWITCH_OUT ? RAW_SWITCH_OUT : RAW_SWITCH_IN;
		event->sample.state = header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
					      ? RAW_STATE_RUNNABLE
					      : RAW_STATE_SLEEPING;
		return PERF_EVENT;
	case PERF_RECORD_LOST:
		record->id = cursor_u64(cursor);
		record->lost = cursor_u64(cursor);
		return PERF_LOST;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = cursor_u64(cursor);
		return PERF_LOST;
	case PERF_RECORD_THROTTLE:
		return PERF_THROTTLED;
	default:
		return PERF_IGNORED;
	}
}

enum perf_outcome perf_record_parse(const struct perf_event_attr *attr, const void *bytes,
				    size_t size, struct perf_record *record)
{
	struct cursor cursor = cursor_over(bytes, size);
	struct perf_event_header header = { .type = cursor_u32(&cursor) };
	enum perf_outcome outcome = PERF_EVENT;

	header.misc = cursor_u16(&cursor);
	header.size = cursor_u16(&cursor);
	memset(record, 0, sizeof(*record));
	record->event.cpu = CPU_NONE;
	if (header.type == PERF_RECORD_SAMPLE) {
		parse_sample(&cursor, attr, header.misc, record);
		record->writer = record->event.tid;
	} else {
		if (attr->sample_id_all)
			parse_trailer(&cursor, attr->sample_type, record);
		record->writer = record->event.tid;
		outcome = parse_other(&cursor, &header, record);
	}
	return cursor.failed ? PERF_MALFORMED : outcome;
}
