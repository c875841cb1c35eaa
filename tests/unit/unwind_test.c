// SPDX-License-Identifier: GPL-2.0-or-later
/* The unwinder's parts: stack copies, expressions, call frame information and arm64 code. */
#include <dwarf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"
#include "symbols/symbols.h"
#include "symbols/unwind/cfi.h"
#include "symbols/unwind/expression.h"
#include "symbols/unwind/stack_pages.h"
#include "tests/unit/unit.h"

TEST(reads_stay_inside_the_pieces_of_a_stack)
{
	const uint64_t words[] = { 10, 11, 12, 13 };
	const struct stack_piece pieces[] = { { 1000, 16 }, { 5112, 8 }, { 200, 8 } };
	struct stack_copy stack = { .bytes = (const uint8_t *)words,
				    .pieces = pieces,
				    .piece_count = 3 };
	uint64_t value = 0;

	ck_assert(stack_copy_read(&stack, 1008, &value) && value == 11);
	ck_assert(stack_copy_read(&stack, 5112, &value) && value == 12);
	ck_assert(stack_copy_read(&stack, 200, &value) && value == 13 && !stack.missed);
	ck_assert(!stack_copy_read(&stack, 1009, &value) && !stack_copy_read(&stack, 1016, &value));
	ck_assert(!stack_copy_read(&stack, 992, &value));
	ck_assert(!stack_copy_read(&stack, 201, &value) && stack.missed_at == 201);
}

TEST(untouched_pages_are_filled_only_within_the_stack)
{
	size_t page = (size_t)getpagesize();
	char *memory =
		mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct stack_pages pages = { 0 };
	unsigned char present[3];

	ck_assert(!madvise(memory, 3 * page, MADV_NOHUGEPAGE) || errno == EINVAL);
	ck_assert(!mprotect(memory + 2 * page, page, PROT_READ));
	memory[0] = 1;
	stack_pages_fill(&pages, (uint32_t)getpid(), (uintptr_t)memory + page, 0);
	ck_assert(!mincore(memory, 3 * page, present));
	ck_assert(present[1] & 1 && !(present[2] & 1));
	munmap(memory, 3 * page);
}

#define FAILS 0xbad
#define OP(name, value, at)                                                         \
	{                                                                           \
		.atom = DW_OP_##name, .number = (Dwarf_Word)(value), .offset = (at) \
	}
#define RUN(...) run((Dwarf_Op[]){ __VA_ARGS__ }, ARRAY_SIZE(((Dwarf_Op[]){ __VA_ARGS__ })))

static uint64_t run(const Dwarf_Op *ops, size_t count)
{
	const uint64_t words[] = { 0x1122, 0x3344 };
	struct regs regs = { .valid = 1 << 7, .value[7] = 1000 };
	struct stack_copy stack = { .bytes = (const uint8_t *)words,
				    .pieces = &(struct stack_piece){ 1000, 16 },
				    .piece_count = 1 };
	uint64_t result;
	bool is_value;

	return expression_run(&(struct expression){ ops, count },
			      &(struct expression_input){ &regs, &stack, 0 }, &result, &is_value)
		       ? result
		       : FAILS;
}

TEST(expressions)
{
	ck_assert_uint_eq(RUN(OP(breg7, 8, 0), OP(deref, 0, 2)), 0x3344);
	ck_assert_uint_eq(RUN(OP(breg7, 0, 0), OP(deref_size, 1, 2)), 0x22);
	ck_assert_uint_eq(RUN(OP(lit2, 0, 0), OP(lit9, 0, 1), OP(swap, 0, 2), OP(minus, 0, 3)), 7);
	ck_assert_uint_eq(RUN(OP(lit1, 0, 0), OP(lit2, 0, 1), OP(lit3, 0, 2), OP(rot, 0, 3)), 2);
	ck_assert_uint_eq(RUN(OP(consts, -1, 0), OP(lit0, 0, 2), OP(lt, 0, 3)), 1);
	ck_assert_uint_eq(RUN(OP(lit5, 0, 0), OP(lit1, 0, 1), OP(bra, 1, 2), OP(neg, 0, 5)), 5);

	ck_assert_uint_eq(RUN(OP(breg7, 16, 0), OP(deref, 0, 2)), FAILS);
	ck_assert_uint_eq(RUN(OP(breg3, 0, 0)), FAILS);
	ck_assert_uint_eq(RUN(OP(lit1, 0, 0), OP(lit0, 0, 1), OP(div, 0, 2)), FAILS);
	ck_assert_uint_eq(RUN(OP(lit1, 0, 0), OP(plus, 0, 1)), FAILS);
	ck_assert_uint_eq(RUN(OP(lit1, 0, 0), OP(skip, -3, 1)), FAILS);
}

#define OF(a, b, atom) RUN(OP(consts, a, 0), OP(consts, b, 2), OP(atom, 0, 4))

TEST(each_operation_of_an_expression)
{
	ck_assert(OF(12, 10, or) == 14 && OF(12, 10, xor) == 6 && OF(12, 10, mod) == 2);
	ck_assert(OF(-16, 60, shr) == 15 && OF(-16, 2, shra) == -4ull && !OF(1, 64, shl));
	ck_assert(OF(3, 3, eq) == 1 && !OF(3, 3, ne) && OF(-1, 3, le) == 1 && !OF(-1, 3, gt));
	ck_assert(OF(0, 5, not ) == ~5ull && OF(0, 5, neg) == -5ull && OF(0, -5, abs) == 5);
	ck_assert(OF(1, 2, dup) == 2 && OF(1, 2, over) == 1 && OF(1, 2, drop) == 1);
	ck_assert(OF(1, 0, mod) == FAILS && OF(1, 2, rot) == FAILS && OF(1, 2, xderef) == FAILS);
	ck_assert_uint_eq(RUN(OP(lit1, 0, 0), OP(skip, -4, 1)), FAILS); /* it fills the stack */
}

static bool arm64_is_outside_frame(const uint32_t *words, size_t count, size_t at)
{
	const struct code_window code = { (const uint8_t *)words, 4 * count, 4 * at,
					  .has_start = true };
	struct rule rule;

	ck_assert(architecture_arm64.infer_rule(&code, &rule));
	ck_assert(rule.kind == RULE_OFFSETS || rule.kind == RULE_FRAME_POINTER);
	return rule.kind == RULE_OFFSETS;
}

TEST(arm64_code_without_tables)
{
	static const uint32_t words[] = {
		0xb40000c0, /* cbz x0, 1f */
		0xa9bf7bfd, /* stp x29, x30, [sp, #-16]! */
		0x910003fd, /* mov x29, sp */
		0x94000100, /* bl */
		0xa8c17bfd, /* ldp x29, x30, [sp], #16 */
		0xd65f03c0, /* ret */
		0xd65f03c0, /* 1: ret */
		0xd503201f, /* nop, of the next function */
	};
	const struct code_window all = { (const uint8_t *)words, sizeof(words), .has_start = true };

	for (size_t at = 0; at < 7; at++)
		ck_assert(arm64_is_outside_frame(words, 7, at) == (at != 3 && at != 4));
	ck_assert_uint_eq(architecture_arm64.measure(&all), 7 * sizeof(*words));
}

enum {
	START = 0x10000
};

/* The rule at the start of a function with these instructions. The caller closes `*cfi`. */
static bool find_rule(struct cfi **cfi, const struct architecture *arch, const void *code,
		      size_t size, struct rule *rule)
{
	const uint8_t cie[] = {
		12,	  0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, arch->return_address, DW_CFA_def_cfa,
		arch->sp, 8
	};
	const uint32_t fde[] = { (uint32_t)size + 20, sizeof(cie) + 4, START, 0, 16, 0 };
	struct buffer bytes = { 0 };

	buffer_add(&bytes, cie, sizeof(cie));
	buffer_add(&bytes, fde, sizeof(fde));
	buffer_add(&bytes, code, size);
	*cfi = cfi_open_memory(bytes.at, bytes.count, 0);
	return cfi_find_rule(*cfi, arch, START, rule);
}

static bool is_accepted(const void *code, size_t size)
{
	struct cfi *cfi;
	struct rule rule;
	bool found = find_rule(&cfi, &architecture_x86_64, code, size, &rule);

	cfi_close(cfi);
	return found;
}

/* libdw would allocate by each of these numbers. */
TEST(unreasonable_instructions_are_refused)
{
	static uint8_t code[4096];

	ck_assert(is_accepted("\x05\x10\x01", 3));		/* offset_extended r16 */
	ck_assert(!is_accepted("\x05\x80\x80\x80\x40\x01", 6)); /* r134217728: 2 GB */
	memset(code, DW_CFA_remember_state, sizeof(code));
	ck_assert(is_accepted(code, 8) && !is_accepted(code, sizeof(code)));
	memset(code, DW_OP_lit0, sizeof(code));
	code[0] = DW_CFA_def_cfa_expression;
	code[1] = 0x80;
	code[2] = 1;
	ck_assert(is_accepted(code, 3 + 128));
	code[2] = 16;
	ck_assert(!is_accepted(code, 3 + 16 * 128));
}

TEST(a_frame_with_sve_vectors_grows_with_them)
{
	/* CFA = sp + 16 + 8 * VG */
	static const uint8_t code[] = { DW_CFA_def_cfa_expression,
					12,
					DW_OP_breg31,
					0,
					DW_OP_consts,
					16,
					DW_OP_plus,
					DW_OP_consts,
					8,
					DW_OP_bregx,
					46,
					0,
					DW_OP_mul,
					DW_OP_plus };
	const uint64_t values[] = { 1000, START, 4 }, sp_and_pc = 3ull << 31;
	struct regs regs;
	struct expression_input input = { .regs = &regs };
	struct cfi *cfi;
	struct rule rule;
	uint64_t cfa;
	bool is_value;

	ck_assert(find_rule(&cfi, &architecture_arm64, code, sizeof(code), &rule));
	ck_assert_int_eq(rule.kind, RULE_PROGRAM);
	regs_from_perf(&regs, ARCH_ARM64, sp_and_pc | 1ull << 46, values, false);
	ck_assert(expression_run(&rule.program->cfa, &input, &cfa, &is_value));
	ck_assert_uint_eq(cfa, 1000 + 16 + 8 * 4);
	regs_from_perf(&regs, ARCH_ARM64, sp_and_pc, values, false);
	ck_assert(!expression_run(&rule.program->cfa, &input, &cfa, &is_value));
	cfi_close(cfi);
}
