// SPDX-License-Identifier: GPL-2.0-or-later
/* arm64: its registers, signal frames and PLT stubs, and rules from its instructions. */
#include <elf.h>

#include "symbols/arch/arch.h"

enum {
	FP = 29,
	LR = 30,
	SP = 31,
};

#define BTI_C 0xd503245fu
#define RET 0xd65f03c0u

/* [bti c;] adrp x16, page; ldr x17, [x16, #offset]; add x16, x16, #offset; [autia1716;] br x17 */
static struct stub arm64_read_stub(struct cursor code, uint64_t address)
{
	uint32_t adrp = cursor_u32(&code);
	size_t size = 8;

	if (adrp == BTI_C) {
		adrp = cursor_u32(&code);
		address += 4;
		size += 4;
	}

	uint32_t load = cursor_u32(&code);

	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return (struct stub){ .size = 4 };

	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	do
		size += 4;
	while (cursor_u32(&code) != 0xd61f0220 && size < 24);
	pages = (pages ^ 0x100000) - 0x100000; /* a signed number of 21 bits */
	return (struct stub){ size,
			      (address & ~0xfffull) + (pages << 12) + (load >> 10 & 0xfff) * 8,
			      false };
}

/* bl, and blr with or without authentication. */
static bool is_call(uint32_t word)
{
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

static uint32_t word_at(const uint8_t *code, size_t at)
{
	uint32_t word;

	memcpy(&word, code + at, 4);
	return word;
}

/* Lazy binding starts with stp x16, x30, [sp, #-16]! */
static bool arm64_stub_rule(const struct code_window *code, struct rule *rule)
{
	*rule = architecture_arm64.at_entry;
	for (size_t at = 0; at + 4 <= code->at; at += 4)
		if (word_at(code->bytes, at) == 0xa9bf7bf0)
			rule->cfa_offset = 16;
	return true;
}

static bool arm64_ends_with_call(const uint8_t code[8])
{
	return is_call(word_at(code, 4));
}

/* The distance in a signed field of `bits` bits, which counts instructions. */
static uint64_t distance_of(uint32_t field, unsigned bits)
{
	uint64_t sign = (uint64_t)1 << (bits - 1);

	return 4 * (((field & (2 * sign - 1)) ^ sign) - sign);
}

static uint64_t arm64_call_target(const uint8_t code[8], uint64_t address)
{
	uint32_t word = word_at(code, 4);

	return (word & 0xfc000000) == 0x94000000 ? address - 4 + distance_of(word, 26) : 0;
}

/* b, br or ret */
static bool never_goes_on(uint32_t word)
{
	return (word & 0xfc000000) == 0x14000000 || (word & 0xffbffc1f) == 0xd61f0000;
}

/* How far ahead a b.cond, cbz or tbz leads; 0 for all else. */
static size_t forward_reach(uint32_t word)
{
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		return word >> 23 & 1 ? 0 : (word >> 5 & 0x3ffff) * 4;
	if ((word & 0x7e000000) == 0x36000000)
		return word >> 18 & 1 ? 0 : (word >> 5 & 0x1fff) * 4;
	return 0;
}

static size_t arm64_measure(const struct code_window *code)
{
	for (size_t at = 0, reached = 0; at + 4 <= code->size; at += 4) {
		reached = MAX(reached, at + forward_reach(word_at(code->bytes, at)));
		if (reached == at && never_goes_on(word_at(code->bytes, at)))
			return at + 4;
	}
	return code->size;
}

/* add x29, sp, #n */
static bool sets_frame_pointer(uint32_t word)
{
	return (word & 0xffc003ff) == 0x910003fd;
}

/* ldp x29, x30, [sp ...] */
static bool restores_frame_pointer(uint32_t word)
{
	return (word & 0xfe407fff) == 0xa8407bfd;
}

/*
 * Before a function sets its frame pointer and after it has restored it, the caller is in the link
 * register. What the next instructions do tells which of these holds.
 */
static bool is_outside_frame(const struct code_window *code)
{
	for (size_t at = code->at; at + 4 <= code->size; at += 4) {
		uint32_t word = word_at(code->bytes, at);

		if (sets_frame_pointer(word) || word == RET)
			return true;
		if (restores_frame_pointer(word) || is_call(word))
			return false;
		/* Past a plain branch lies other code: ask what came before instead. */
		if (never_goes_on(word))
			break;
	}
	for (size_t at = 0; at + 4 <= code->at; at += 4)
		if (sets_frame_pointer(word_at(code->bytes, at)))
			return false;
	return code->has_start;
}

/* Whether the function has set its frame pointer, or will restore it before it returns. */
static bool has_frame(const struct code_window *code)
{
	size_t before = code->has_start ? MIN(code->at, code->size) : code->prologue_size;

	for (size_t at = 0; at + 4 <= before; at += 4)
		if (sets_frame_pointer(word_at(code->has_start ? code->bytes : code->prologue, at)))
			return true;
	for (size_t at = code->at; at + 4 <= code->size; at += 4) {
		uint32_t word = word_at(code->bytes, at);

		if (restores_frame_pointer(word) || sets_frame_pointer(word) || word == RET)
			return restores_frame_pointer(word);
	}
	return false;
}

static bool arm64_infer_rule(const struct code_window *code, struct rule *rule)
{
	if (!code->after_call && is_outside_frame(code)) {
		*rule = architecture_arm64.at_entry;
		rule->inferred = true;
		return true;
	}
	*rule = (struct rule){ .kind = RULE_FRAME_POINTER };
	if (has_frame(code))
		return true;
	*rule = (struct rule){ .kind = RULE_NONE, .no_frame_pointer = code->has_start };
	return code->has_start;
}

/* x0 to x30 and sp have the same numbers everywhere. */
static const int8_t numbers[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
				  16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, FP, LR, SP };

const struct architecture architecture_arm64 = {
	.elf_machine = EM_AARCH64,
	.sp = SP,
	.fp = FP,
	.return_address = LR,
	.has_link_register = true,
	.preserved = 0x3ff80000,	      /* x19 to x29 */
	.code_mask = ((uint64_t)1 << 48) - 1, /* pointer authentication signs in the rest */
	.at_entry = { .kind = RULE_OFFSETS, .cfa_register = SP },

	.perf_mask = ((uint64_t)1 << 33) - 1,
	.perf_sp = 31,
	.perf_pc = 32,
	.perf_vg = 46,
	.perf_numbers = numbers,
	.perf_count = ARRAY_SIZE(numbers),

	.sigreturn_code = "\x68\x11\x80\xd2\x01\x00\x00\xd4", /* mov x8, #139; svc #0 */
	.sigreturn_size = 8,
	.context_offset = 128 + 176 + 8, /* a siginfo_t, up to uc_mcontext, its fault address */
	.signal_stack_offset = 128 + 16,
	.context_numbers = numbers,
	.context_count = ARRAY_SIZE(numbers),

	.slot_relocation = R_AARCH64_GLOB_DAT,
	.indirect_relocation = R_AARCH64_IRELATIVE,
	.read_stub = arm64_read_stub,
	.stub_rule = arm64_stub_rule,
	.ends_with_call = arm64_ends_with_call,
	.call_target = arm64_call_target,
	.measure = arm64_measure,
	.infer_rule = arm64_infer_rule,
};
