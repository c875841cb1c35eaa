// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/module/record.h"

/* For each register in perf's order, its place in the module's. */
#ifdef __aarch64__
#define REGISTER_COUNT 33
#define REGISTER_SP 31
#define REGISTER_MASK ((1ULL << REGISTER_COUNT) - 1)
#define REGISTER_PLACE(i) (i)
#else
#define REGISTER_COUNT 17
#define REGISTER_SP 7
#define REGISTER_MASK 0xff01ffULL
#define REGISTER_PLACE(i) \
	((const uint8_t[]){ 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 })[i]
#endif
#define REGISTER_VG 46

#define GUEST_OBSTACLES \
	(SAMPLETOP_GUEST_PROTECTED | SAMPLETOP_GUEST_NESTED | SAMPLETOP_GUEST_NOT_64_BIT)

static enum sample_mode mode_of(const struct sampletop_sample *from)
{
	switch (from->mode) {
	case SAMPLETOP_MODE_USER:
		return MODE_USER;
	case SAMPLETOP_MODE_INTERRUPT:
		return MODE_INTERRUPT;
	case SAMPLETOP_MODE_GUEST:
		return MODE_GUEST_KERNEL; /* the resolver corrects this by address */
	default:
		return MODE_KERNEL;
	}
}

static enum raw_state state_of(const struct sampletop_sample *from)
{
	switch (from->state) {
	case SAMPLETOP_TASK_RUNNABLE:
		return RAW_STATE_RUNNABLE;
	case SAMPLETOP_TASK_IO_WAIT:
		return RAW_STATE_IO;
	default:
		return RAW_STATE_SLEEPING;
	}
}

static void take_members(struct kmod_decoder *decoder, struct cursor *record,
			 const struct sampletop_sample *from, struct raw_sample *sample)
{
	sample->members = decoder->members;
	for (unsigned i = 0; i < from->nr_counters; i++) {
		struct raw_member member = { .event = i + 1, .delta = cursor_u64(record) };

		if (from->header.type == SAMPLETOP_RECORD_SAMPLE && i < SAMPLETOP_MAX_COUNTERS &&
		    from->counters_valid >> i & 1)
			decoder->members[sample->member_count++] = member;
	}
}

static enum copy_end copy_end_of(const struct sampletop_sample *from)
{
	switch (from->stack_end) {
	case SAMPLETOP_END_TOP:
		return COPY_END_TOP;
	case SAMPLETOP_END_LIMIT:
		return COPY_END_LIMIT;
	case SAMPLETOP_END_UNREADABLE:
		return COPY_END_ABSENT;
	case SAMPLETOP_END_RING_FULL:
		return COPY_END_NO_ROOM;
	default:
		return COPY_END_UNKNOWN;
	}
}

/* The bytes of several runs are packed together. Those of a single one stay in the record. */
static void take_stack(struct kmod_decoder *decoder, struct cursor *record, uint64_t base,
		       struct raw_sample *sample)
{
	decoder->stack.count = decoder->pieces.count = 0;
	while (record->left) {
		struct cursor rest = *record;
		uint32_t offset = cursor_u32(record), size = cursor_u32(record);
		struct cursor run = cursor_split(record, size);

		if (offset == SAMPLETOP_RUN_NODE) {
			sample->payload = rest.at;
			sample->payload_size = (uint32_t)rest.left;
			break;
		}
		if (offset == SAMPLETOP_RUN_BASE) {
			base = cursor_u64(&run);
			continue;
		}
		vec_push(&decoder->pieces, (struct stack_piece){ base + offset, run.left });
		if (!decoder->stack.count && !record->left) {
			sample->stack = run.at;
		} else {
			buffer_add(&decoder->stack, run.at, run.left);
			sample->stack = decoder->stack.at;
		}
		sample->stack_size += run.left;
	}
	sample->pieces = decoder->pieces.at;
	sample->piece_count = decoder->pieces.count;
}

static void take_user_state(struct kmod_decoder *decoder, struct cursor *record,
			    const struct sampletop_sample *from, enum call_graph call_graph,
			    struct raw_sample *sample)
{
	const __u64 *registers =
		cursor_take_array(record, from->nr_regs + (uint64_t)from->nr_user, 8);

	if (!registers)
		return;

	const __u64 *pc = &registers[from->nr_regs - 1];

	sample->is_32bit = from->flags & SAMPLETOP_SAMPLE_32_BIT;
	sample->copy_end = copy_end_of(from);
	sample->shed = from->stack_end == SAMPLETOP_END_RING_FULL;
	if (sample->mode == MODE_USER)
		sample->ip = *pc;
	if (call_graph == CALL_GRAPH_NONE)
		return;
	for (unsigned i = 0; i < REGISTER_COUNT; i++)
		decoder->registers[i] = registers[REGISTER_PLACE(i)];
	sample->registers = decoder->registers;
	sample->register_mask = REGISTER_MASK;
	/* The module puts SVE's VG before the pc, and perf after it. */
	if (from->nr_regs > REGISTER_COUNT) {
		decoder->registers[REGISTER_COUNT - 1] = *pc;
		decoder->registers[REGISTER_COUNT] = pc[-1];
		sample->register_mask |= 1ULL << REGISTER_VG;
	}
	if (call_graph == CALL_GRAPH_DWARF) {
		take_stack(decoder, record, registers[REGISTER_SP] & ~7ULL, sample);
		return;
	}
	sample->user_chain = pc;
	sample->user_count = MIN(from->nr_user + 1, UINT16_MAX);
	/* Only a link register adds to a chain. */
	if (ARCH_HOST != ARCH_ARM64)
		sample->registers = NULL;
}

static void take_guest_stacks(struct kmod_decoder *decoder, struct cursor *record)
{
	struct raw_guest *guest = &decoder->guest;

	decoder->stack.count = 0;
	while (record->left && guest->piece_count < GUEST_PIECES_MAX &&
	       cursor_u32(record) == SAMPLETOP_RUN_GUEST_STACK) {
		struct cursor run = cursor_split(record, cursor_u32(record));
		uint64_t address = cursor_u64(&run);

		guest->pieces[guest->piece_count++] = (struct stack_piece){ address, run.left };
		buffer_add(&decoder->stack, run.at, run.left);
	}
	guest->stack = decoder->stack.at;
	guest->stack_size = (uint32_t)decoder->stack.count;
}

static void take_guest(struct kmod_decoder *decoder, struct cursor *record,
		       const struct sampletop_sample *from, struct raw_sample *sample)
{
	if (!record->left || cursor_u32(record) != SAMPLETOP_RUN_GUEST)
		return;

	struct cursor run = cursor_split(record, cursor_u32(record));
	const struct sampletop_guest *state = cursor_take(&run, sizeof(*state));
	struct raw_guest *guest = &decoder->guest;

	if (!state)
		return;
	decoder->guest_obstacles |= state->flags & GUEST_OBSTACLES;
	if (state->flags & GUEST_OBSTACLES)
		return;
	*guest = (struct raw_guest){ .valid = from->guest_address >> 63 ? UINT16_MAX : 0,
				     .five_levels = state->flags & SAMPLETOP_GUEST_5_LEVELS,
				     .cr3 = state->cr3,
				     .cr3_is_stale = state->flags & SAMPLETOP_GUEST_OLD_CR3,
				     .copy_end = copy_end_of(from),
				     .layout = state->layout,
				     .pid = state->pid };
	memcpy(guest->registers, state->regs, sizeof(guest->registers));
	memcpy(guest->name, state->name, sizeof(guest->name));
	take_guest_stacks(decoder, record);
	sample->guest = guest;
}

static void take_wakeup(struct kmod_decoder *decoder, struct cursor *record,
			const struct sampletop_sample *from, struct raw_event *event)
{
	struct raw_sample *sample = &event->sample;

	event->kind = RAW_WAKEUP;
	sample->subject = from->woken_tid;
	sample->outside = from->flags & SAMPLETOP_SAMPLE_OUTSIDE;
	if (from->mode == SAMPLETOP_MODE_INTERRUPT)
		sample->wake_cause =
			from->flags & SAMPLETOP_SAMPLE_TIMER ? WAKEUP_TIMER : WAKEUP_INTERRUPT;
	if (!sample->outside || !record->left || cursor_u32(record) != SAMPLETOP_RUN_NAME)
		return;

	struct cursor run = cursor_split(record, cursor_u32(record));

	for (size_t i = 0; i < ARRAY_SIZE(decoder->names); i++) {
		const char *name = cursor_take(&run, SAMPLETOP_NAME_BYTES);

		if (name)
			memcpy(decoder->names[i], name, SAMPLETOP_NAME_BYTES);
	}
}

bool kmod_record_decode(struct kmod_decoder *decoder, struct cursor record,
			enum call_graph call_graph, struct raw_event *event)
{
	const struct sampletop_sample *from = cursor_take(&record, sizeof(*from));
	struct raw_sample *sample = &event->sample;

	/* In a pid namespace, a thread that has been waited for has no ids for its last moment. */
	if (!from || (from->tid == SAMPLETOP_NONE && from->header.type != SAMPLETOP_RECORD_WAKEUP))
		return false;
	*event = (struct raw_event){
		.time = from->header.time,
		.pid = from->pid,
		.tid = from->tid,
		.cpu = from->header.cpu,
		.sample = { .weight = from->weight, .mode = mode_of(from), .vcpu = from->vcpu + 1 },
	};
	if (from->header.type == SAMPLETOP_RECORD_WAKEUP) {
		if (from->tid == SAMPLETOP_NONE)
			event->pid = event->tid = 0;
		take_wakeup(decoder, &record, from, event);
	} else if (from->header.type == SAMPLETOP_RECORD_SWITCH_IN) {
		event->kind = RAW_SWITCH_IN;
	} else if (from->header.type == SAMPLETOP_RECORD_SWITCH_OUT) {
		event->kind = RAW_SWITCH_OUT;
		sample->state = state_of(from);
		if (from->state == SAMPLETOP_TASK_DEAD)
			return false;
	}
	take_members(decoder, &record, from, sample);

	const __u64 *kernel = cursor_take_array(&record, from->nr_kernel, 8);

	if (kernel && from->nr_kernel) {
		sample->ip = kernel[0];
		sample->kernel_chain = kernel;
		sample->kernel_count = call_graph == CALL_GRAPH_NONE ? 0 : from->nr_kernel;
		sample->kernel_cut = from->flags & SAMPLETOP_SAMPLE_KERNEL_CUT;
	}
	/* An address with no name keeps the time from counting as the caller's own. */
	if (from->flags & SAMPLETOP_SAMPLE_KERNEL_WITHHELD)
		sample->ip = UINT64_MAX;
	if (from->nr_regs >= REGISTER_COUNT)
		take_user_state(decoder, &record, from, call_graph, sample);
	if (from->mode == SAMPLETOP_MODE_GUEST)
		sample->ip = from->guest_address;
	if (from->mode == SAMPLETOP_MODE_GUEST && !from->nr_regs)
		take_guest(decoder, &record, from, sample);
	sample->precise = from->flags & SAMPLETOP_SAMPLE_PRECISE_ADDRESS;
	if (sample->precise)
		sample->ip = from->precise_address;
	return !record.failed;
}

void kmod_decoder_deinit(struct kmod_decoder *decoder)
{
	vec_free(&decoder->stack);
	vec_free(&decoder->pieces);
}
