// SPDX-License-Identifier: GPL-2.0-or-later
/* Moves a walk from one frame to its caller's, by each kind of rule. */
#include "symbols/unwind/expression.h"
#include "symbols/unwind/walk.h"

/* How far above the stack pointer an address is still taken to be on the same stack. */
#define RULE_REACH (128 * MIB)
#define FRAME_POINTER_REACH (8 * MIB)
#define UNTOUCHED_REACH (256 * KIB)

static bool walk_knows(const struct walk *walk, unsigned number)
{
	return walk->regs.valid >> number & 1;
}

/* Why the copy lacks a word that the frame at `sp` needs. */
static enum stack_end walk_miss(const struct walk *walk, uint64_t sp, uint64_t reach,
				enum stack_end otherwise)
{
	uint64_t address = walk->stack.missed_at;

	if (!walk->stack.missed)
		return otherwise;
	if (walk->off_the_copy)
		return STACK_END_SIGNAL_STACK;
	if (walk->interrupted && address < sp && sp - address <= walk->arch->red_zone)
		return STACK_END_RED_ZONE;
	if (address - sp > reach)
		return otherwise;
	if (address + 8 <= stack_copy_end(&walk->stack))
		return STACK_END_ABSENT_PAGE;
	switch (walk->input->copy_end) {
	case COPY_END_TOP:
		return otherwise;
	case COPY_END_ABSENT:
		return STACK_END_ABSENT_PAGE;
	case COPY_END_NO_ROOM:
		return STACK_END_SHED;
	default:
		return STACK_END_COPY_CUT;
	}
}

static enum stack_end walk_failure(const struct walk *walk)
{
	return walk_miss(walk, walk->regs.value[walk->arch->sp], RULE_REACH, STACK_END_BAD_RULE);
}

/* Moves to the caller, whose other registers are in place. */
static enum stack_end walk_return(struct walk *walk, uint64_t sp)
{
	const struct architecture *arch = walk->arch;
	struct regs *regs = &walk->regs;

	if (!walk_knows(walk, arch->return_address))
		return walk_failure(walk);
	regs->pc = regs->value[arch->return_address] & arch->code_mask;
	regs->value[arch->sp] = sp;
	regs->value[arch->return_address] = regs->pc;
	regs->valid = (regs->valid & arch->preserved) | 1u << arch->sp;
	walk->interrupted = false;
	return GO_ON;
}

/* An epilogue's rule still names the slots that it has popped, which may lie below the copy. */
static void walk_restore(struct walk *walk, unsigned number, uint64_t address)
{
	bool is_return = number == walk->arch->return_address;

	if (is_return)
		walk->return_slot = address;
	if (stack_copy_read(&walk->stack, address, &walk->regs.value[number]))
		walk->regs.valid |= 1u << number;
	else if (!walk->interrupted || address >= walk->regs.value[walk->arch->sp] ||
		 (is_return && !walk->arch->has_link_register))
		walk->regs.valid &= ~(1u << number);
}

enum stack_end walk_by_offsets(struct walk *walk, const struct rule *rule)
{
	const struct architecture *arch = walk->arch;
	struct regs *regs = &walk->regs;
	const int16_t *slot = rule->slots;

	walk->stack.missed = false;
	walk->return_slot = 0;
	if (!walk_knows(walk, rule->cfa_register))
		return STACK_END_BAD_RULE;

	uint64_t cfa = regs->value[rule->cfa_register];

	if (rule->cfa_is_loaded &&
	    !stack_copy_read(&walk->stack, cfa + (uint64_t)rule->cfa_load_offset, &cfa))
		return walk_failure(walk);
	cfa += (uint64_t)rule->cfa_offset;

	/* The frame pointer points at its own slot. */
	if (walk->sp_is_loose && rule->saved >> arch->fp & 1 && walk_knows(walk, arch->fp))
		cfa = regs->value[arch->fp] -
		      8 * (uint64_t)slot[__builtin_popcount(rule->saved & ((1u << arch->fp) - 1))];
	walk->sp_is_loose = false;
	if (cfa < regs->value[arch->sp] + !walk->interrupted)
		return STACK_END_BAD_RULE;
	if (!arch->has_link_register)
		regs->valid &= ~(1u << arch->return_address);
	for (uint32_t left = rule->saved; left; left &= left - 1)
		walk_restore(walk, (unsigned)__builtin_ctz(left), cfa + 8 * (uint64_t)*slot++);
	return walk_return(walk, cfa);
}

enum stack_end walk_by_program(struct walk *walk, const struct rule_program *program, uint64_t cfa)
{
	const struct architecture *arch = walk->arch;
	struct regs before = walk->regs;
	struct expression_input input = { &before, &walk->stack, cfa };
	uint64_t result;
	bool is_value;

	walk->stack.missed = false;
	walk->return_slot = 0;
	/* A PLT's rule computes with the pc. */
	if (!arch->has_link_register) {
		before.valid |= 1u << arch->return_address;
		before.value[arch->return_address] = before.pc;
		walk->regs.valid &= ~(1u << arch->return_address);
	}
	if (!cfa && !expression_run(&program->cfa, &input, &input.cfa, &is_value))
		return walk_failure(walk);

	uint64_t sp = input.cfa;

	for (uint32_t left = program->changed; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctz(left);

		if (!expression_run(&program->registers[number], &input, &result, &is_value)) {
			walk->regs.valid &= ~(1u << number);
		} else if (number == arch->sp && is_value) {
			sp = result;
		} else if (number == arch->sp) {
			stack_copy_read(&walk->stack, result, &sp);
		} else if (is_value) {
			walk->regs.value[number] = result;
			walk->regs.valid |= 1u << number;
		} else {
			walk_restore(walk, number, result);
		}
	}
	if (!walk->interrupted && sp == before.value[arch->sp])
		return STACK_END_BAD_RULE;
	return walk_return(walk, sp);
}

enum stack_end walk_out_of_signal(struct walk *walk)
{
	const struct architecture *arch = walk->arch;
	uint64_t sp = walk->regs.value[arch->sp], address = sp + arch->context_offset;
	uint64_t other_stack = 0, other_size = 0;
	struct regs regs = { .vector_granules = walk->regs.vector_granules };

	walk->stack.missed = false;
	for (size_t i = 0; i < arch->context_count; i++, address += 8) {
		stack_copy_read(&walk->stack, address, &regs.value[arch->context_numbers[i]]);
		regs.valid |= 1u << arch->context_numbers[i];
	}
	if (!stack_copy_read(&walk->stack, address, &regs.pc) || walk->stack.missed)
		return walk_failure(walk);
	/* The frame's stack_t describes the alternate signal stack. */
	stack_copy_read(&walk->stack, sp + arch->signal_stack_offset, &other_stack);
	stack_copy_read(&walk->stack, sp + arch->signal_stack_offset + 16, &other_size);
	if (sp - other_stack < other_size && regs.value[arch->sp] - other_stack >= other_size) {
		struct stack_copy probe = walk->stack;

		walk->off_the_copy = !stack_copy_read(&probe, regs.value[arch->sp], &address);
	}
	walk->regs = regs;
	walk->interrupted = true;
	walk->sp_is_loose = false;
	return GO_ON;
}

/* The frame pointer points at the caller's, and the return address lies just above. */
enum stack_end walk_by_frame_pointer(struct walk *walk, enum stack_end otherwise)
{
	const struct architecture *arch = walk->arch;
	struct regs *regs = &walk->regs;
	uint64_t fp = regs->value[arch->fp], sp = regs->value[arch->sp];
	/* Code may keep any value in it, and a copy that ends at the stack's top looks absent too.
	 */
	uint64_t reach =
		walk->input->copy_end == COPY_END_ABSENT ? UNTOUCHED_REACH : FRAME_POINTER_REACH;

	if (!walk_knows(walk, arch->fp) || fp % 8 || fp < sp)
		return otherwise;
	if (!stack_copy_read(&walk->stack, fp, &regs->value[arch->fp]) ||
	    !stack_copy_read(&walk->stack, fp + 8, &regs->value[arch->return_address]))
		return walk_miss(walk, sp, reach, otherwise);
	regs->valid = 1u << arch->fp | 1u << arch->return_address;
	walk->return_slot = fp + 8;
	walk->sp_is_loose = arch->has_link_register;
	return walk_return(walk, fp + 16);
}
