// SPDX-License-Identifier: GPL-2.0-or-later
/* Unwinds the copy of a guest's kernel stack, by ORC where there is any and else by frame pointers.
 */
#include "base/text.h"
#include "symbols/guest/kernel.h"

/* Offsets in struct pt_regs, whose last five words are what the CPU pushes for an interrupt. */
enum {
	PT_REGS_IP = 16 * 8,
	INTERRUPT_SP = 3 * 8,
};

/* Its first words. */
static const uint8_t pt_regs_order[] = {
	15, 14,	      GUEST_R13, 12,	   GUEST_BP, GUEST_BX, 11,	 GUEST_R10,
	9,  GUEST_R8, GUEST_AX,	 GUEST_CX, GUEST_DX, GUEST_SI, GUEST_DI,
};

#define OPCODE_CALL 0xe8
#define BIT(number) ((uint32_t)1 << (number))

struct walk {
	struct guest_kernel *kernel;
	const struct raw_guest *state;
	uint64_t ip, registers[GUEST_REGISTERS];
	uint32_t valid;
	bool is_exact; /* `ip` was interrupted, and is no return address */
	enum stack_end end;
};

static bool walk_stop(struct walk *walk, enum stack_end end)
{
	walk->end = end;
	return false;
}

static bool walk_read(struct walk *walk, uint64_t address, uint64_t *value)
{
	const struct raw_guest *state = walk->state;
	uint64_t offset = 0;

	for (size_t i = 0; i < MIN(state->piece_count, GUEST_PIECES_MAX); i++) {
		struct stack_piece piece = state->pieces[i];

		if (piece.size > state->stack_size - offset)
			break;
		if (piece.size >= 8 && address - piece.address <= piece.size - 8) {
			memcpy(value,
			       (const char *)state->stack + offset + (address - piece.address), 8);
			return true;
		}
		offset += piece.size;
	}
	return walk_stop(walk, STACK_END_COPY_CUT);
}

static bool walk_register(struct walk *walk, unsigned number, uint64_t *value)
{
	if (number >= GUEST_REGISTERS || !(walk->valid & BIT(number)))
		return walk_stop(walk, STACK_END_BAD_RULE);
	*value = walk->registers[number];
	return true;
}

/* A call leaves only these two known. */
static bool walk_return(struct walk *walk, uint64_t frame)
{
	walk->registers[GUEST_SP] = frame;
	walk->valid &= BIT(GUEST_SP) | BIT(GUEST_BP);
	walk->is_exact = false;
	return walk_read(walk, frame - 8, &walk->ip);
}

static bool walk_leave_interrupt(struct walk *walk, uint64_t pushed)
{
	walk->is_exact = true;
	return walk_read(walk, pushed, &walk->ip) &&
	       walk_read(walk, pushed + INTERRUPT_SP, &walk->registers[GUEST_SP]);
}

static bool walk_restore_registers(struct walk *walk, uint64_t pt_regs)
{
	for (size_t i = 0; i < ARRAY_SIZE(pt_regs_order); i++)
		if (!walk_read(walk, pt_regs + 8 * i, &walk->registers[pt_regs_order[i]]))
			return false;
	walk->valid = BIT(GUEST_REGISTERS) - 1;
	return walk_leave_interrupt(walk, pt_regs + PT_REGS_IP);
}

static bool walk_find_frame(struct walk *walk, const struct orc_rule *rule, uint64_t *frame)
{
	uint64_t offset = (uint64_t)rule->offset;

	switch (rule->base) {
	case ORC_BASE_BP_INDIRECT:
		return walk_register(walk, GUEST_BP, frame) &&
		       walk_read(walk, *frame + offset, frame);
	case ORC_BASE_SP_INDIRECT:
		if (!walk_read(walk, walk->registers[GUEST_SP], frame))
			return false;
		break;
	default:
		if (!walk_register(walk, rule->base, frame))
			return false;
	}
	*frame += offset;
	return true;
}

static bool walk_by_orc(struct walk *walk, const struct orc_rule *rule)
{
	uint64_t frame, bp = walk->registers[GUEST_BP], sp = walk->registers[GUEST_SP];

	if (rule->frame == ORC_END_OF_STACK)
		return walk_stop(walk, STACK_END_COMPLETE);
	if (rule->frame == ORC_UNDEFINED)
		return walk_stop(walk, STACK_END_NO_RULE);
	if (!walk_find_frame(walk, rule, &frame) ||
	    !(rule->frame == ORC_CALL	? walk_return(walk, frame)
	      : rule->frame == ORC_REGS ? walk_restore_registers(walk, frame)
					: walk_leave_interrupt(walk, frame)))
		return false;
	walk->is_exact = rule->is_interrupt;
	if (rule->bp_base == ORC_BASE_NONE)
		return true;

	uint64_t saved = (rule->bp_base == ORC_BASE_FRAME ? frame : bp) + (uint64_t)rule->bp_offset;

	/* In an epilogue, the rule may still name the place that BP has been popped from. */
	if (saved < sp && sp - saved <= GUEST_PAGE)
		return true;
	walk->valid |= BIT(GUEST_BP);
	return walk_read(walk, saved, &walk->registers[GUEST_BP]);
}

/* Where the return address lies above SP, if the code is before or after its frame; or -1. */
static int walk_frameless_depth(struct walk *walk)
{
	static const struct {
		const char *code;
		size_t size;
		int depth;
	} places[] = {
		{ "\xf3\x0f\x1e\xfa", 4, 0 },	      /* endbr64 */
		{ "\x0f\x1f\x44\x00\x00\x55", 6, 0 }, /* ftrace's nop; push %rbp */
		{ "\x55\x48\x89\xe5", 4, 0 },	      /* push %rbp; mov %rsp,%rbp */
		{ "\x48\x89\xe5", 3, 8 },	      /* mov %rsp,%rbp */
		{ "\xc3", 1, 0 },		      /* ret */
	};
	char code[6];

	if (walk->is_exact &&
	    memory_read(guest_kernel_memory(walk->kernel), walk->ip, code, sizeof(code)))
		for (size_t i = 0; i < ARRAY_SIZE(places); i++)
			if (!memcmp(code, places[i].code, places[i].size))
				return places[i].depth;
	return -1;
}

static bool walk_by_frame_pointer(struct walk *walk)
{
	int depth = walk_frameless_depth(walk);
	uint64_t bp;

	if (depth >= 0)
		return walk_return(walk, walk->registers[GUEST_SP] + (uint64_t)depth + 8);
	if (!walk_register(walk, GUEST_BP, &bp))
		return false;
	if (!guest_is_kernel_address(bp))
		return walk_stop(walk, STACK_END_UNCHECKED);
	/* Entry code points BP at the registers that it saved, and marks it by the lowest bit. */
	if (bp & 1)
		return walk_restore_registers(walk, bp - 1);
	return walk_read(walk, bp, &walk->registers[GUEST_BP]) && walk_return(walk, bp + 16);
}

/* ORC has no rule for a retpoline, or calls it the end. Its first instruction may be a call. */
static int walk_thunk_depth(struct walk *walk, const struct guest_code *code)
{
	const struct symtab_entry *entry = symtab_find(&code->names, walk->ip);

	if (!walk->is_exact || !entry ||
	    !text_starts_with(symtab_name(&code->names, entry), "__x86_indirect_thunk_"))
		return -1;

	uint8_t opcode = (uint8_t)memory_u32(guest_kernel_memory(walk->kernel), entry->start);

	return opcode == OPCODE_CALL && walk->ip != entry->start ? 8 : 0;
}

static bool walk_step(struct walk *walk, uint64_t address)
{
	struct guest_kernel *kernel = walk->kernel;
	const struct guest_code *code = guest_kernel_find_code(kernel, address);

	if (code && code->orc.count) {
		struct orc_rule rule = orc_table_find(&code->orc, kernel->orc_format, address);
		int depth = rule.frame < ORC_CALL ? walk_thunk_depth(walk, code) : -1;

		if (depth >= 0)
			return walk_return(walk, walk->registers[GUEST_SP] + (uint64_t)depth + 8);
		return walk_by_orc(walk, &rule);
	}
	/* Generated code has frame pointers in any kernel. The compiler's has none beside ORC. */
	if (code && !code->is_bpf && kernel->variables.orc_unwinder)
		return walk_stop(walk, STACK_END_NO_RULE);
	return walk_by_frame_pointer(walk);
}

void guest_unwind(struct guest_kernel *kernel, const struct raw_guest *state, uint64_t ip,
		  uint64_t time, struct guest_stack *stack)
{
	struct walk walk = { kernel, state, ip, .valid = state->valid, .is_exact = true };
	uint64_t address = ip, sp;

	memcpy(walk.registers, state->registers, sizeof(walk.registers));
	stack->count = 0;
	do {
		stack->addresses[stack->count++] = address;
		stack->outer_sp = sp = walk.registers[GUEST_SP];
		if (!walk_step(&walk, address))
			break;
		address = walk.ip - !walk.is_exact;
		/* The registers that a kernel thread starts with are zeros. */
		if (walk.is_exact && !guest_is_kernel_address(walk.ip))
			walk.end = STACK_END_COMPLETE;
		else if (!guest_kernel_could_run(kernel, address))
			walk.end = STACK_END_NO_MAPPING;
		else if (sp - walk.registers[GUEST_SP] < GUEST_PAGE)
			walk.end = STACK_END_BAD_RULE;
		else if (stack->count == GUEST_FRAMES_MAX)
			walk.end = STACK_END_TOO_DEEP;
		else
			guest_modules_update(kernel, address, time);
	} while (!walk.end);
	stack->end = walk.end;
}
