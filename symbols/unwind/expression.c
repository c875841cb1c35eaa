// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/expression.h"

#include <dwarf.h>

enum {
	DEPTH_MAX = 32,
	STEPS_MAX = 512,  /* branches can loop */
	REGISTER_VG = 46, /* on arm64; the size of a frame with SVE vectors depends on it */
};

struct machine {
	const struct expression_input *input;
	uint64_t stack[DEPTH_MAX];
	size_t depth;
	bool failed, is_value;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->depth == DEPTH_MAX)
		machine->failed = true;
	else
		machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t index)
{
	machine->failed |= index >= machine->depth;
	return machine->failed ? 0 : machine->stack[machine->depth - 1 - index];
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);

	machine->depth -= !machine->failed;
	return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
	const struct regs *regs = machine->input->regs;

	if (number < ARRAY_SIZE(regs->value) && regs->valid >> number & 1)
		push(machine, regs->value[number] + offset);
	else if (number == REGISTER_VG && regs->vector_granules)
		push(machine, regs->vector_granules + offset);
	else
		machine->failed = true;
}

static void push_memory(struct machine *machine, uint64_t size)
{
	uint64_t value = 0;

	machine->failed |= !stack_copy_read(machine->input->stack, pop(machine), &value);
	push(machine, size < 8 ? value & (((uint64_t)1 << 8 * size) - 1) : value);
}

/* False for an unknown operation, or one without a result. */
static bool apply_binary(uint8_t atom, uint64_t a, uint64_t b, uint64_t *result)
{
	int64_t x = (int64_t)a, y = (int64_t)b;

	/* clang-format off */
	switch (atom) {
	case DW_OP_and:   *result = a & b; break;
	case DW_OP_or:    *result = a | b; break;
	case DW_OP_xor:   *result = a ^ b; break;
	case DW_OP_plus:  *result = a + b; break;
	case DW_OP_minus: *result = a - b; break;
	case DW_OP_mul:   *result = a * b; break;
	case DW_OP_div:   *result = y == -1 || !y ? -a : (uint64_t)(x / y); return b;
	case DW_OP_mod:   *result = b ? a % b : 0; return b;
	case DW_OP_shl:   *result = b < 64 ? a << b : 0; break;
	case DW_OP_shr:   *result = b < 64 ? a >> b : 0; break;
	case DW_OP_shra:  *result = (uint64_t)(x >> MIN(b, 63)); break;
	case DW_OP_eq:    *result = x == y; break;
	case DW_OP_ne:    *result = x != y; break;
	case DW_OP_lt:    *result = x < y; break;
	case DW_OP_le:    *result = x <= y; break;
	case DW_OP_gt:    *result = x > y; break;
	case DW_OP_ge:    *result = x >= y; break;
	default:          return false;
	}
	/* clang-format on */
	return true;
}

/* Moves the top entry down beneath the next `count`. */
static void sink(struct machine *machine, size_t count)
{
	uint64_t top = peek(machine, 0);

	peek(machine, count);
	if (machine->failed)
		return;

	uint64_t *low = &machine->stack[machine->depth - 1 - count];

	memmove(low + 1, low, count * sizeof(*low));
	*low = top;
}

static void apply_computation(struct machine *machine, const Dwarf_Op *op)
{
	uint64_t top = pop(machine), result = 0;

	if (op->atom == DW_OP_plus_uconst)
		result = top + op->number;
	else if (op->atom == DW_OP_not)
		result = ~top;
	else if (op->atom == DW_OP_neg)
		result = -top;
	else if (op->atom == DW_OP_abs)
		result = top >> 63 ? -top : top;
	else if (!apply_binary(op->atom, pop(machine), top, &result))
		machine->failed = true;
	push(machine, result);
}

static void apply(struct machine *machine, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(machine, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(machine, op->number, op->number2);
		break;
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		push_register(machine,
			      op->atom == DW_OP_regx ? op->number : op->atom - 0u - DW_OP_reg0, 0);
		machine->is_value = true;
		break;
	case DW_OP_stack_value:
		machine->is_value = true;
		break;
	case DW_OP_call_frame_cfa:
		push(machine, machine->input->cfa);
		break;
	case DW_OP_deref:
	case DW_OP_deref_size:
		push_memory(machine, op->atom == DW_OP_deref ? 8 : op->number);
		break;
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		push(machine,
		     peek(machine, op->atom == DW_OP_pick ? op->number : op->atom == DW_OP_over));
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		sink(machine, op->atom == DW_OP_swap ? 1 : 2);
		break;
	case DW_OP_nop:
		break;
	default:
		apply_computation(machine, op);
	}
}

/* A branch counts bytes from its own end, and takes 3. One past the last operation ends the run. */
static size_t branch_target(struct machine *machine, const struct expression *expression,
			    const Dwarf_Op *op)
{
	int64_t target = (int64_t)op->offset + 3 + (int16_t)op->number;

	for (size_t i = 0; i < expression->count; i++)
		if ((int64_t)expression->ops[i].offset == target)
			return i;
	machine->failed |= target < (int64_t)expression->ops[expression->count - 1].offset;
	return expression->count;
}

bool expression_run(const struct expression *expression, const struct expression_input *input,
		    uint64_t *result, bool *is_value)
{
	struct machine machine = { .input = input };

	for (size_t at = 0, steps = 0; at < expression->count && !machine.failed; steps++) {
		const Dwarf_Op *op = &expression->ops[at++];

		if (steps == STEPS_MAX)
			return false;
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			apply(&machine, op);
		else if (op->atom == DW_OP_skip || pop(&machine))
			at = branch_target(&machine, expression, op);
	}
	*result = pop(&machine);
	*is_value = machine.is_value;
	return !machine.failed;
}
