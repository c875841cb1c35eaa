// SPDX-License-Identifier: GPL-2.0-or-later
/* Recognises the instructions with which HotSpot builds and removes frames on arm64. */
#include "symbols/runtime/jvm/arch.h"

enum {
	METHOD = 12,
	BCP = 22,
	LINK = 30,

	PROLOGUE_MAX = 24 * 4,
	EPILOGUE_MAX = 12 * 4,
	SENDER_SP_STORED = 4 * 4, /* this soon after the frame pointer is set */
};

#define RET 0xd65f03c0
#define PUSH_PAIR 0xa9bf7bfd /* stp x29, x30, [sp, #-16]! */
#define POP_PAIR 0xa8c17bfd  /* ldp x29, x30, [sp], #16 */
#define MOV_FP_SP 0x910003fd

/* Each of these has an immediate operand, which its mask leaves out. */
#define is_store_pair(code) (((code)&0xffc07fff) == 0xa9007bfd)
#define is_load_pair(code) (((code)&0xffc07fff) == 0xa9407bfd)
#define is_sub_sp(code) (((code)&0xffc003ff) == 0xd10003ff)
#define is_add_sp(code) (((code)&0xffc003ff) == 0x910003ff)
#define is_set_fp(code) (((code)&0xffc003ff) == MOV_FP_SP)
/* ret, br or b */
#define is_jump(code) (((code)&0xffbffc1f) == 0xd61f0000 || ((code)&0xfc000000) == 0x14000000)

static uint64_t instruction(const struct jvm_frame *frame, uint64_t at)
{
	return jvm_frame_code(frame, at, 4);
}

static void add_by_link(struct jvm_frame *frame, uint64_t sp)
{
	jvm_frame_add(frame, jvm_frame_register(frame, LINK), sp, frame->fp);
}

static void in_frameless(struct jvm_frame *frame)
{
	add_by_link(frame, frame->sp);
}

static uint64_t sender_sp(const struct jvm_frame *frame)
{
	return jvm_frame_register(frame, frame->jvm->vm.version >= 21 ? 19 : 13);
}

/* Where the frame pointer and link register were just reloaded, with no jump since; or 0. */
static uint64_t find_reload(const struct jvm_frame *frame)
{
	for (uint64_t back = 4; back <= EPILOGUE_MAX; back += 4) {
		uint64_t code = instruction(frame, frame->pc - back);

		if (code == POP_PAIR || is_load_pair(code))
			return frame->pc - back;
		if (is_jump(code))
			break;
	}
	return 0;
}

static enum jvm_frame_state in_interpreter(struct jvm_frame *frame, const struct jvm_range *entry)
{
	uint64_t reload = find_reload(frame), set = entry ? entry->start : 0;

	/* The sender's stack pointer is restored next, by `mov sp, xN` or `and sp, xN, #-16`. */
	for (uint64_t at = reload + 4; reload && at <= reload + 8; at += 4) {
		uint64_t code = instruction(frame, at);

		if ((code & 0xfffffc1f) == 0x9100001f || (code & 0xfffffc1f) == 0x927cec1f) {
			add_by_link(frame, frame->pc > at
						   ? frame->sp
						   : jvm_frame_register(frame, code >> 5 & 31));
			return JVM_FRAME_LEAVING;
		}
	}
	if (!entry)
		return JVM_FRAME_WHOLE;
	while (set < entry->end && !is_set_fp(instruction(frame, set)))
		set += 4;
	if (frame->pc > set + SENDER_SP_STORED)
		return JVM_FRAME_WHOLE;
	jvm_frame_add(frame, jvm_frame_register(frame, LINK), sender_sp(frame),
		      frame->pc > set ? jvm_frame_word(frame, frame->fp) : frame->fp);
	return JVM_FRAME_ENTERING;
}

/*
 * After checks that move nothing, a prologue is one of these:
 *
 *	sub sp, sp, #SIZE; stp x29, x30, [sp, #SIZE-16]
 *	stp x29, x30, [sp, #-16]!; [mov x29, sp;] sub sp, sp, #SIZE-16
 */
static bool in_prologue(struct jvm_frame *frame, uint64_t entry)
{
	uint64_t moved = 0;
	bool is_saved = false;

	if (frame->pc > entry + PROLOGUE_MAX)
		return false;
	for (uint64_t at = entry; at < frame->pc; at += 4) {
		uint64_t code = instruction(frame, at);

		is_saved |= code == PUSH_PAIR || is_store_pair(code);
		if (code == PUSH_PAIR)
			moved += 16;
		else if (is_sub_sp(code))
			moved += code >> 10 & 0xfff;
		else if ((code & 0xffe0ffff) == 0xcb2063ff) /* sub sp, sp, xN */
			moved = frame->blob->frame_size;
	}
	if (is_saved && moved >= frame->blob->frame_size)
		return false;
	if (is_saved)
		jvm_frame_add_linked(frame, frame->sp + moved);
	else
		add_by_link(frame, frame->sp + moved);
	return true;
}

/* The same in reverse, then a safepoint poll and the return. */
static bool in_epilogue(struct jvm_frame *frame)
{
	uint64_t next = instruction(frame, frame->pc);

	if (next == POP_PAIR)
		jvm_frame_add_linked(frame, frame->sp + 16);
	else if (find_reload(frame))
		add_by_link(frame, frame->sp + (is_add_sp(next) ? next >> 10 & 0xfff : 0));
	else
		return false;
	return true;
}

static void in_adapter(struct jvm_frame *frame)
{
	in_frameless(frame);
	add_by_link(frame, sender_sp(frame));
}

static bool at_stub_edge(struct jvm_frame *frame)
{
	uint64_t next = instruction(frame, frame->pc);

	if (next == RET || next == PUSH_PAIR)
		in_frameless(frame);
	else if (next == MOV_FP_SP)
		jvm_frame_add_linked(frame, frame->sp + 16);
	else
		return false;
	return true;
}

const struct jvm_arch jvm_arm64 = {
	.method_register = METHOD,
	.bcp_register = BCP,
	.cache_slot = 7,
	.bcp_slot = 9,
	.in_interpreter = in_interpreter,
	.in_prologue = in_prologue,
	.in_epilogue = in_epilogue,
	.in_frameless = in_frameless,
	.in_adapter = in_adapter,
	.at_stub_edge = at_stub_edge,
};
