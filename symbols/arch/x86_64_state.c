// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/arch/x86_64_state.h"

#define UNKNOWN ((struct x86_value){ 0 })

/* In DWARF's order: each register, and its lower half. */
static const x86_reg names[RIP][2] = {
	{ X86_REG_RAX, X86_REG_EAX },  { X86_REG_RDX, X86_REG_EDX },  { X86_REG_RCX, X86_REG_ECX },
	{ X86_REG_RBX, X86_REG_EBX },  { X86_REG_RSI, X86_REG_ESI },  { X86_REG_RDI, X86_REG_EDI },
	{ X86_REG_RBP, X86_REG_EBP },  { X86_REG_RSP, X86_REG_ESP },  { X86_REG_R8, X86_REG_R8D },
	{ X86_REG_R9, X86_REG_R9D },   { X86_REG_R10, X86_REG_R10D }, { X86_REG_R11, X86_REG_R11D },
	{ X86_REG_R12, X86_REG_R12D }, { X86_REG_R13, X86_REG_R13D }, { X86_REG_R14, X86_REG_R14D },
	{ X86_REG_R15, X86_REG_R15D },
};

void x86_state_init(struct x86_state *state)
{
	*state = (struct x86_state){ 0 };
	for (int i = 0; i < RIP; i++)
		state->registers[i] = (struct x86_value){ .known = true, .base = (uint8_t)i };
}

/* -1 for any other register. */
static int number_of(x86_reg name)
{
	for (int i = 0; i < RIP; i++)
		if (names[i][0] == name || names[i][1] == name)
			return i;
	return -1;
}

static struct x86_value state_register(const struct x86_state *state, x86_reg name, int64_t offset)
{
	int number = number_of(name);
	struct x86_value value =
		number >= 0 && names[number][0] == name ? state->registers[number] : UNKNOWN;

	value.offset += offset;
	return value;
}

static struct x86_value state_address(const struct x86_state *state, const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM || operand->mem.index != X86_REG_INVALID)
		return UNKNOWN;
	return state_register(state, operand->mem.base, operand->mem.disp);
}

static struct x86_value state_load(const struct x86_state *state, struct x86_value address)
{
	for (size_t i = state->store_count; i--;)
		if (x86_values_equal(&state->stores[i].address, &address))
			return state->stores[i].value;
	if (!address.known || address.loaded || address.base == REALIGNED)
		return UNKNOWN;
	return (struct x86_value){ true, true, address.base, address.offset, 0 };
}

static void state_store(struct x86_state *state, struct x86_value address, const cs_x86_op *source)
{
	struct x86_value value =
		source->type == X86_OP_REG ? state_register(state, source->reg, 0) : UNKNOWN;

	/* Assembly often saves registers with mov. */
	if (value.known && !value.loaded && !value.offset && X86_64_PRESERVED >> value.base & 1 &&
	    !state->pushed[value.base].known && x86_values_relate(&address, &state->registers[RSP]))
		state->pushed[value.base] = address;
	if (!value.known || !address.known || (address.base != RSP && address.base != REALIGNED) ||
	    (X86_64_PRESERVED >> value.base & 1 && address.base != REALIGNED) ||
	    state->store_count == ARRAY_SIZE(state->stores))
		return;
	state->stores[state->store_count].address = address;
	state->stores[state->store_count++].value = value;
}

static void state_pop(struct x86_state *state, int number)
{
	struct x86_value from = state->registers[RSP];

	state->registers[RSP].offset += 8;
	if (number < 0)
		return;
	state->popped[number] = from;
	state->registers[number] = state_load(state, from);
}

/* The new value of the register that is the instruction's first operand. */
static struct x86_value state_compute(const struct x86_state *state, unsigned id, const cs_x86 *x86)
{
	const cs_x86_op *source = &x86->operands[1];
	x86_reg target = x86->operands[0].reg;

	if (x86->op_count != 2 || x86->operands[0].size != 8)
		return UNKNOWN;
	if (id == X86_INS_MOV)
		return source->type == X86_OP_REG ? state_register(state, source->reg, 0)
						  : state_load(state, state_address(state, source));
	if (id == X86_INS_LEA)
		return state_address(state, source);
	if ((id == X86_INS_ADD || id == X86_INS_SUB) && source->type == X86_OP_IMM)
		return state_register(state, target,
				      (id == X86_INS_ADD ? 1 : -1) * (int64_t)(int32_t)source->imm);
	if (id == X86_INS_AND && target == X86_REG_RSP)
		return (struct x86_value){ .known = true, .base = REALIGNED };
	return UNKNOWN;
}

void x86_state_apply(struct x86_state *state, const cs_insn *instruction)
{
	const cs_x86 *x86 = &instruction->detail->x86;
	const cs_x86_op *first = &x86->operands[0];
	int number = x86->op_count && first->type == X86_OP_REG ? number_of(first->reg) : -1;
	struct x86_value *sp = &state->registers[RSP];
	unsigned id = instruction->id;

	if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ) {
		sp->offset -= 8;
		if (number >= 0 && !state->pushed[number].known)
			state->pushed[number] = *sp;
		if (number >= 0)
			state_store(state, *sp, first);
	} else if (id == X86_INS_POP || id == X86_INS_POPFQ) {
		state_pop(state, number);
	} else if (id == X86_INS_LEAVE) {
		*sp = state->registers[RBP];
		state_pop(state, RBP);
	} else if (id == X86_INS_MOV && first->type == X86_OP_MEM) {
		state_store(state, state_address(state, first), &x86->operands[1]);
	} else if (number >= 0 && first->access & CS_AC_WRITE) {
		struct x86_value from = id == X86_INS_MOV && first->size == 8
						? state_address(state, &x86->operands[1])
						: UNKNOWN;

		if (x86_values_relate(&from, sp))
			state->popped[number] = from;
		state->registers[number] = state_compute(state, id, x86);
	}
}
