// SPDX-License-Identifier: GPL-2.0-or-later
/* x86-64: its registers, signal frames, PLT stubs, calls and jumps. */
#include "symbols/arch/x86_64.h"

#include <elf.h>

static bool skip_bytes(struct cursor *code, const char *bytes)
{
	size_t size = strlen(bytes);

	return code->left >= size && !memcmp(code->at, bytes, size) && cursor_take(code, size);
}

/*
 * Stubs take 8 or 16 bytes, and start with some of these:
 *
 *   endbr64;  mov $index,%r11d (mold);  bnd jmp *slot(%rip);  push $index (lazy binding)
 */
static struct stub x86_64_read_stub(struct cursor code, uint64_t address)
{
	const uint8_t *start = code.at;
	bool is_marked = skip_bytes(&code, "\xf3\x0f\x1e\xfa");

	if (is_marked && skip_bytes(&code, "\x68"))
		return (struct stub){ 16, cursor_u32(&code), true };
	if (skip_bytes(&code, "\x41\xbb"))
		cursor_take(&code, 4);
	if (!skip_bytes(&code, "\xff\x25") && !skip_bytes(&code, "\xf2\xff\x25"))
		return (struct stub){ .size = 8 };

	uint64_t distance = (uint64_t)(int32_t)cursor_u32(&code);
	size_t size = (size_t)(code.at - start);

	return (struct stub){ size > 8 || skip_bytes(&code, "\x68") ? 16 : 8,
			      address + size + distance, false };
}

/* Lazy binding pushes two words, and neither looks like a return address. */
static bool x86_64_stub_rule(const struct code_window *code UNUSED, struct rule *rule)
{
	*rule = architecture_x86_64.at_entry;
	rule->inferred = true;
	rule->pushes = 2;
	return true;
}

/* A direct call, or an indirect one (ff /2) with an operand of any length. */
static bool x86_64_ends_with_call(const uint8_t code[8])
{
	for (size_t size = 2; size <= 7; size++) {
		uint8_t operand = code[9 - size], mode = operand >> 6, base = operand & 7;
		size_t wanted = 2 + (mode != 3 && base == 4);

		if (mode == 0 && base == 4 && size > 2)
			base = code[10 - size] & 7;
		wanted += mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
		if (code[8 - size] == 0xff && (operand >> 3 & 7) == 2 && size == wanted)
			return true;
	}
	return code[3] == 0xe8;
}

static uint64_t x86_64_call_target(const uint8_t code[8], uint64_t address)
{
	struct cursor call = cursor_over(code + 3, 5);

	return cursor_u8(&call) == 0xe8 ? address + (uint64_t)(int32_t)cursor_u32(&call) : 0;
}

static const int8_t perf_numbers[] = { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP, -1,	 -1,  -1,
				       -1,  -1,	 -1,  -1,  R8,	R9,  R10, R11, R12, R13, R14, R15 };
static const int8_t context_numbers[] = { R8,  R9,  R10, R11, R12, R13, R14, R15,
					  RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP };

const struct architecture architecture_x86_64 = {
	.elf_machine = EM_X86_64,
	.sp = RSP,
	.fp = RBP,
	.return_address = RIP,
	.red_zone = 128,
	.preserved = X86_64_PRESERVED,
	.code_mask = UINT64_MAX,
	.at_entry = { .kind = RULE_OFFSETS,
		      .cfa_register = RSP,
		      .cfa_offset = 8,
		      .saved = 1 << RIP,
		      .slots = { -1 } },

	.perf_mask = 0xff01ff, /* all but the flags and the segments */
	.perf_sp = 7,
	.perf_pc = 8,
	.perf_numbers = perf_numbers,
	.perf_count = ARRAY_SIZE(perf_numbers),

	.sigreturn_code = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", /* mov $15,%rax; syscall */
	.sigreturn_size = 9,
	.context_offset = 40, /* uc_mcontext in a ucontext_t */
	.signal_stack_offset = 16,
	.context_numbers = context_numbers,
	.context_count = ARRAY_SIZE(context_numbers),

	.slot_relocation = R_X86_64_GLOB_DAT,
	.indirect_relocation = R_X86_64_IRELATIVE,
	.read_stub = x86_64_read_stub,
	.stub_rule = x86_64_stub_rule,
	.ends_with_call = x86_64_ends_with_call,
	.call_target = x86_64_call_target,
	.measure = x86_64_measure,
	.infer_rule = x86_64_infer_rule,
};
