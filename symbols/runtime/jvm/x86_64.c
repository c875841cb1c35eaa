// SPDX-License-Identifier: GPL-2.0-or-later
/* Recognises the instructions with which HotSpot builds and removes frames on x86-64. */
#include "symbols/runtime/jvm/arch.h"

enum {
	RAX = 0,
	RBX = 3,
	R13 = 13,

	PUSH_RBP = 0x55,
	POP_RBP = 0x5d,
	RET = 0xc3,
	LEAVE = 0xc9,
	JMP = 0xe9,
	JMP_INDIRECT = 0x20ff, /* without its operand */
	MOV_RBP_RSP = 0xec8b48,
	SUB_RSP_8 = 0xec8348,
	SUB_RSP_32 = 0xec8148,
	ADD_RSP_8 = 0xc48348,
	ADD_RSP_32 = 0xc48148,

	PROLOGUE_MAX = 96,
	EPILOGUE_MAX = 48,
	FIXED_FRAME_SIZE = 72,
};

/* push %rax; push %rbp; mov %rsp,%rbp; push %r13 */
#define FIXED_FRAME_START 0x5541ec8b485550

/* By the number that an instruction gives a register. */
static const uint8_t dwarf_numbers[16] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

static void in_frameless(struct jvm_frame *frame)
{
	jvm_frame_add(frame, jvm_frame_word(frame, frame->sp), frame->sp + 8, frame->fp);
}

/* The caller's stack pointer is in r13. The return address is in rax while locals are pushed. */
static enum jvm_frame_state in_method_entry(struct jvm_frame *frame, const struct jvm_range *entry)
{
	uint64_t sender_sp = jvm_frame_register(frame, R13), start = entry->start;

	while (start < entry->end && jvm_frame_code(frame, start, 7) != FIXED_FRAME_START)
		start++;
	if (frame->pc <= start + 1) {
		jvm_frame_add(frame, jvm_frame_word(frame, frame->sp), sender_sp, frame->fp);
		jvm_frame_add(frame, jvm_frame_register(frame, RAX), sender_sp, frame->fp);
	} else if (frame->pc <= start + 5) {
		jvm_frame_add(frame, jvm_frame_word(frame, frame->sp + 8), sender_sp,
			      jvm_frame_word(frame, frame->sp));
	} else if (frame->fp - frame->sp < FIXED_FRAME_SIZE) {
		jvm_frame_add(frame, jvm_frame_word(frame, frame->fp + 8),
			      jvm_frame_word(frame, frame->fp - 8),
			      jvm_frame_word(frame, frame->fp));
	} else {
		return JVM_FRAME_WHOLE;
	}
	return JVM_FRAME_ENTERING;
}

/* leave; pop RETURN; mov SENDER,%rsp; a few instructions; jmp *RETURN */
static bool in_method_exit(struct jvm_frame *frame, uint64_t leave)
{
	bool is_extended = jvm_frame_code(frame, leave + 1, 1) == 0x41;
	uint64_t move = leave + 2 + is_extended;
	uint64_t pop = jvm_frame_code(frame, move - 1, 1), mov = jvm_frame_code(frame, move, 3);

	if ((pop & 0xf8) != 0x58 || (mov & 0xf8fffe) != 0xe08b48)
		return false;
	for (uint64_t at = move + 3; at + 2 <= frame->pc; at++)
		if ((jvm_frame_code(frame, at, 2) & 0x38ff) == JMP_INDIRECT)
			return false;

	unsigned return_register = dwarf_numbers[(pop & 7) + (is_extended ? 8 : 0)];
	unsigned sender_register = dwarf_numbers[(mov >> 16 & 7) + 8 * (mov & 1)];

	jvm_frame_add(frame,
		      frame->pc == leave + 1 ? jvm_frame_word(frame, frame->sp)
					     : jvm_frame_register(frame, return_register),
		      jvm_frame_register(frame, sender_register), frame->fp);
	return true;
}

static enum jvm_frame_state in_interpreter(struct jvm_frame *frame, const struct jvm_range *entry)
{
	for (uint64_t back = 1; back <= EPILOGUE_MAX; back++)
		if (jvm_frame_code(frame, frame->pc - back, 1) == LEAVE &&
		    in_method_exit(frame, frame->pc - back))
			return JVM_FRAME_LEAVING;
	return entry ? in_method_entry(frame, entry) : JVM_FRAME_WHOLE;
}

/* The length of the instruction if it adds or subtracts `amount`, in either encoding; or 0. */
static unsigned moves_sp(const struct jvm_frame *frame, uint64_t at, uint64_t short_form,
			 uint64_t long_form, uint64_t amount)
{
	if (amount < 128 && jvm_frame_code(frame, at, 4) == (short_form | amount << 24))
		return 4;
	return jvm_frame_code(frame, at, 7) == (long_form | amount << 24) ? 7 : 0;
}

/*
 * After checks that move nothing, a prologue is one of these:
 *
 *	push %rbp; [mov %rsp,%rbp;] sub $SIZE-16,%rsp
 *	sub $SIZE-8,%rsp; mov %rbp,SIZE-16(%rsp)
 */
static bool in_prologue(struct jvm_frame *frame, uint64_t entry)
{
	uint64_t size = frame->blob->frame_size, pc = frame->pc, top = frame->sp + size;

	if (pc <= entry) {
		in_frameless(frame);
		return true;
	}
	for (uint64_t at = entry; pc - entry < PROLOGUE_MAX && at - entry < PROLOGUE_MAX; at++) {
		if (jvm_frame_code(frame, at, 1) == PUSH_RBP) {
			uint64_t sub =
				at + (jvm_frame_code(frame, at + 1, 3) == MOV_RBP_RSP ? 4 : 1);

			if (size != 16 && !moves_sp(frame, sub, SUB_RSP_8, SUB_RSP_32, size - 16))
				continue;
			if (pc <= at)
				in_frameless(frame);
			else if (pc <= sub)
				jvm_frame_add_linked(frame, frame->sp + 16);
			return pc <= sub;
		}

		/* Code that must no longer be entered has a jump written over its start. */
		unsigned length = moves_sp(frame, at, SUB_RSP_8, SUB_RSP_32, size - 8);

		if (at == entry && jvm_frame_code(frame, at, 1) == JMP &&
		    jvm_frame_code(frame, at + 7, 2) == 0x8948)
			length = 7;
		if (!length)
			continue;
		if (pc <= at)
			in_frameless(frame);
		else if (pc == at + length)
			jvm_frame_add(frame, jvm_frame_word(frame, top - 8), top, frame->fp);
		return pc <= at + length;
	}
	return false;
}

/* The length of an instruction that may stand between a frame's removal and the return; or 0. */
static unsigned poll_length(const struct jvm_frame *frame, uint64_t at)
{
	static const struct {
		uint32_t bytes;
		uint8_t matched, length;
	} polls[] = {
		{ 0x673b49, 3, 4 }, /* cmp N(%r15),%rsp */
		{ 0xa73b49, 3, 7 }, /* likewise */
		{ 0x870f, 2, 6 },   /* ja */
		{ 0x578b4d, 3, 4 }, /* mov N(%r15),%r10 */
		{ 0x978b4d, 3, 7 }, /* likewise */
		{ 0x028541, 3, 3 }, /* test %eax,(%r10) */
		{ 0x7f8149, 3, 8 }, /* cmpq $0,N(%r15), for a pending exception */
		{ 0x7f8349, 3, 5 }, /* likewise */
		{ 0x850f, 2, 6 },   /* jne */
	};

	for (size_t i = 0; i < ARRAY_SIZE(polls); i++)
		if (jvm_frame_code(frame, at, polls[i].matched) == polls[i].bytes)
			return polls[i].length;
	return 0;
}

static bool ends_frame(const struct jvm_frame *frame, uint64_t at)
{
	uint64_t size = frame->blob->frame_size - 16, byte = jvm_frame_code(frame, at, 1);

	if (frame->blob->kind == JVM_BLOB_NATIVE_WRAPPER && byte == LEAVE)
		return poll_length(frame, at + 1);
	return byte == POP_RBP && (moves_sp(frame, at - 4, ADD_RSP_8, ADD_RSP_32, size) == 4 ||
				   moves_sp(frame, at - 7, ADD_RSP_8, ADD_RSP_32, size) == 7);
}

/* add $SIZE-16,%rsp; pop %rbp; a safepoint poll; ret */
static bool in_epilogue(struct jvm_frame *frame)
{
	if (jvm_frame_code(frame, frame->pc, 1) == POP_RBP && ends_frame(frame, frame->pc)) {
		jvm_frame_add_linked(frame, frame->sp + 16);
		return true;
	}
	for (uint64_t back = 1; back <= 16; back++) {
		uint64_t at = frame->pc - back;

		if (!ends_frame(frame, at++))
			continue;
		while (at < frame->pc && poll_length(frame, at))
			at += poll_length(frame, at);
		if (at == frame->pc) {
			in_frameless(frame);
			return true;
		}
	}
	return false;
}

/* Adapters keep the return address in rax, and a compiled caller's stack pointer in r13. */
static void in_adapter(struct jvm_frame *frame)
{
	uint64_t top = jvm_frame_word(frame, frame->sp), rax = jvm_frame_register(frame, RAX);
	uint64_t r13 = jvm_frame_register(frame, R13);

	if (r13 - frame->sp < 4 * KIB) {
		jvm_frame_add(frame, rax, r13, frame->fp);
		jvm_frame_add(frame, top, r13, frame->fp);
		jvm_frame_add(frame, jvm_frame_word(frame, r13), r13 + 8, frame->fp);
	}
	in_frameless(frame);
	jvm_frame_add(frame, rax, frame->sp, frame->fp);
}

static bool at_stub_edge(struct jvm_frame *frame)
{
	uint64_t code = jvm_frame_code(frame, frame->pc, 4);

	if ((code & 0xff) == RET || code == (PUSH_RBP | (uint64_t)MOV_RBP_RSP << 8))
		in_frameless(frame);
	else if ((code & 0xffffff) == MOV_RBP_RSP)
		jvm_frame_add_linked(frame, frame->sp + 16);
	else
		return false;
	return true;
}

const struct jvm_arch jvm_x86_64 = {
	.method_register = RBX,
	.bcp_register = R13,
	.cache_slot = 6,
	.bcp_slot = 8,
	.in_interpreter = in_interpreter,
	.in_prologue = in_prologue,
	.in_epilogue = in_epilogue,
	.in_frameless = in_frameless,
	.in_adapter = in_adapter,
	.at_stub_edge = at_stub_edge,
};
