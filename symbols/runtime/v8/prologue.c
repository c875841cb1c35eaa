// SPDX-License-Identifier: GPL-2.0-or-later
/* Recognises the prologues and epilogues of V8's compilers. */
#include "symbols/runtime/v8/prologue.h"

enum {
	PROLOGUE_MAX = 128, /* checks for deoptimisation and tiering come first */
	BEHIND = V8_CODE_MARGIN,
};

static enum v8_edge prologue_edge(enum arch arch, const struct v8_code *code, uint64_t offset)
{
	/* push %rbp; mov %rsp,%rbp. Or stp x29, x30, [sp, #-16]!; mov x29, sp. */
	const char *enter = arch == ARCH_ARM64 ? "\xfd\x7b\xbf\xa9" : "\x55\x48\x89\xe5";
	const uint8_t *bytes = code->instructions;
	const uint8_t *found = memmem(bytes, MIN(code->size, PROLOGUE_MAX), enter, 4);

	if (!found)
		return V8_IN_FRAME;
	if (offset <= (uint64_t)(found - bytes))
		return V8_BEFORE_FRAME;
	return offset - (uint64_t)(found - bytes) == (arch == ARCH_ARM64 ? 4 : 1) ? V8_HALF_BUILT
										  : V8_IN_FRAME;
}

static bool starts(const uint8_t *at, const char *bytes)
{
	return !memcmp(at, bytes, strlen(bytes));
}

static enum v8_edge x86_64_epilogue(const uint8_t *at)
{
	/* mov %rbp,%rsp; pop %rbp */
	if (!memmem(at - BEHIND, BEHIND, "\x48\x8b\xe5\x5d", 4) && *at != 0xc2 && *at != 0xc3)
		return V8_IN_FRAME;
	/* Just after those; at a return; at the jump over one; or at pop %r10 after one. */
	if (starts(at - 4, "\x48\x8b\xe5\x5d") || *at == 0xc2 || *at == 0xc3 ||
	    starts(at, "\x7f\x03\xc2") || (at[-3] == 0xc2 && starts(at, "\x41\x5a")))
		return V8_AFTER_FRAME;
	/* After that pop, or at push %r10; ret. */
	return starts(at - 2, "\x41\x5a") || starts(at, "\x41\x52\xc3") ? V8_RETURN_IN_R10
									: V8_IN_FRAME;
}

static enum v8_edge arm64_epilogue(const uint8_t *at)
{
	for (size_t back = 4; back <= BEHIND; back += 4) {
		uint32_t instruction;

		memcpy(&instruction, at - back, 4);
		if (instruction == 0xa8c17bfd) /* ldp x29, x30, [sp], #16 */
			return V8_AFTER_FRAME;
		if (instruction == 0xd65f03c0) /* ret */
			break;
	}
	return V8_IN_FRAME;
}

enum v8_edge v8_edge_at(enum arch arch, const struct v8_code *code, uint64_t offset)
{
	/* Builtins make and remove baseline frames. Its prologue ends with the call to one. */
	if (code->tier == V8_BASELINE)
		return offset + (arch == ARCH_ARM64 ? 4 : 5) <= code->prologue_size
			       ? V8_BEFORE_FRAME
			       : V8_IN_FRAME;
	if (!code->instructions)
		return V8_IN_FRAME;

	enum v8_edge edge = offset < PROLOGUE_MAX ? prologue_edge(arch, code, offset) : V8_IN_FRAME;

	if (edge != V8_IN_FRAME)
		return edge;
	return arch == ARCH_ARM64 ? arm64_epilogue(code->instructions + offset)
				  : x86_64_epilogue(code->instructions + offset);
}
