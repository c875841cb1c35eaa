// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Rules for code that has no unwind information, from what its instructions do to the stack. One
 * search runs from the function's start to the address, and another from there to a return. The
 * second needs no symbol, and the first works in a function that never returns. Where neither
 * does, the start is guessed.
 */
#include <capstone.h>

#include "base/vec.h"
#include "symbols/arch/x86_64.h"

#define GOAL_RETURN SIZE_MAX
#define GOAL_NONE (SIZE_MAX - 1)

enum {
	PADDING_MAX = 16,
	STEPS_MAX = 4000, /* for each of the three */
};

/* What a register held where the search began, plus an offset. */
struct place {
	bool known;
	uint8_t base;
	int64_t offset;
};

struct path {
	size_t at;
	struct place sp, fp;
	/* Where each preserved register was first pushed, or last popped from. */
	struct place pushed[RIP], popped[RIP];
	bool after_call;
};

enum flow {
	FLOW_ON,
	FLOW_RETURN,
	FLOW_LOST,
};

struct search {
	const struct code_window *code;
	csh decoder;
	cs_insn *instruction;
	VEC(struct path) branches;
	uint8_t *seen; /* the length of each instruction that was passed */
	size_t steps;
	bool halts;
};

static int register_number(const cs_x86_op *operand)
{
	static const x86_reg names[RIP] = {
		[RBX] = X86_REG_RBX, [RBP] = X86_REG_RBP, [RSP] = X86_REG_RSP, [R12] = X86_REG_R12,
		[R13] = X86_REG_R13, [R14] = X86_REG_R14, [R15] = X86_REG_R15,
	};

	for (int i = 0; i < RIP && operand->type == X86_OP_REG; i++)
		if (names[i] == operand->reg)
			return i;
	return -1;
}

static struct place path_register(const struct path *path, x86_reg name, int64_t offset)
{
	struct place place = name == X86_REG_RSP ? path->sp : path->fp;

	place.known &= name == X86_REG_RSP || name == X86_REG_RBP;
	place.offset += offset;
	return place;
}

static void path_pop(struct path *path, int number)
{
	if (number >= 0)
		path->popped[number] = path->sp;
	if (number == RBP)
		path->fp.known = false;
	path->sp.known &= number != RSP;
	path->sp.offset += 8;
}

/* An instruction whose first operand, which it writes, is %rsp or %rbp. */
static struct place path_compute(const struct path *path, unsigned id, const cs_x86 *x86)
{
	const cs_x86_op *source = &x86->operands[1];

	if (id == X86_INS_MOV && source->type == X86_OP_REG)
		return path_register(path, source->reg, 0);
	if (id == X86_INS_LEA && source->mem.index == X86_REG_INVALID)
		return path_register(path, source->mem.base, source->mem.disp);
	if ((id == X86_INS_ADD || id == X86_INS_SUB) && source->type == X86_OP_IMM)
		return path_register(path, x86->operands[0].reg,
				     (id == X86_INS_ADD ? 1 : -1) * (int64_t)(int32_t)source->imm);
	return (struct place){ 0 };
}

static void path_apply(struct path *path, unsigned id, const cs_x86 *x86)
{
	const cs_x86_op *first = &x86->operands[0];
	int number = x86->op_count ? register_number(first) : -1;

	if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ) {
		path->sp.offset -= 8;
		if (number >= 0 && !path->pushed[number].known)
			path->pushed[number] = path->sp;
	} else if (id == X86_INS_POP || id == X86_INS_POPFQ) {
		path_pop(path, number);
	} else if (id == X86_INS_LEAVE) {
		path->sp = path->fp;
		path_pop(path, RBP);
	} else if (x86->op_count && first->type == X86_OP_REG && first->access & CS_AC_WRITE) {
		if (number == RSP)
			path->sp = path_compute(path, id, x86);
		else if (number == RBP || first->reg == X86_REG_EBP)
			path->fp = path_compute(path, id, x86);
	}
}

static enum flow search_jump(struct search *search, struct path *path)
{
	const cs_insn *instruction = search->instruction;
	const cs_x86_op *target = &instruction->detail->x86.operands[0];
	struct path branch = *path;

	/* A jump through the GOT is a call in place of the return. */
	if (target->type != X86_OP_IMM)
		return target->type == X86_OP_MEM && target->mem.base == X86_REG_RIP ? FLOW_RETURN
										     : FLOW_LOST;
	branch.at = (size_t)target->imm;
	vec_push(&search->branches, branch);
	return instruction->id == X86_INS_JMP ? FLOW_LOST : FLOW_ON;
}

static enum flow search_step(struct search *search, struct path *path)
{
	const cs_insn *instruction = search->instruction;
	const uint8_t *bytes = search->code->bytes + path->at;
	size_t left = search->code->size - path->at;
	uint64_t next = path->at;
	bool after_call = path->after_call;

	if (!cs_disasm_iter(search->decoder, &bytes, &left, &next, search->instruction))
		return FLOW_LOST;
	search->seen[path->at] = (uint8_t)instruction->size;
	path->at = next;
	path->after_call = instruction->id == X86_INS_CALL;
	switch (instruction->id) {
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_HLT:
		search->halts = !search->branches.count;
		return FLOW_LOST;
	case X86_INS_INT3:
	case X86_INS_UD2:
		return FLOW_LOST;
	case X86_INS_NOP:
	case X86_INS_ENDBR64:
	case X86_INS_PUSH:
		/* Without a symbol, this is all that shows that a call did not return. */
		if (after_call && !search->code->has_start)
			return FLOW_LOST;
		break;
	default:
		if (cs_insn_group(search->decoder, instruction, CS_GRP_JUMP))
			return search_jump(search, path);
	}
	path_apply(path, instruction->id, &instruction->detail->x86);
	return FLOW_ON;
}

/* Follows every branch from `path` until one arrives at `goal`, an address or one of the above. */
static bool search_run(struct search *search, struct path *path, size_t goal)
{
	size_t size = search->code->size;

	memset(search->seen, 0, size);
	search->branches.count = 0;
	vec_push(&search->branches, *path);
	while (search->branches.count) {
		enum flow flow = FLOW_ON;

		*path = search->branches.at[--search->branches.count];
		while (flow == FLOW_ON) {
			if (path->at == goal && goal < GOAL_NONE)
				return true;
			if (path->at >= size || search->seen[path->at] || ++search->steps > STEPS_MAX)
				break;
			flow = search_step(search, path);
		}
		if (flow == FLOW_RETURN && goal == GOAL_RETURN && path->sp.known)
			return true;
	}
	return false;
}

static struct path path_start(size_t at, bool after_call)
{
	return (struct path){
		.at = at, .sp = { true, RSP, 0 }, .fp = { true, RBP, 0 }, .after_call = after_call
	};
}

static bool rule_start(struct rule *rule, uint8_t base, int64_t offset)
{
	*rule = (struct rule){ .kind = RULE_OFFSETS,
			       .inferred = true,
			       .cfa_register = base,
			       .cfa_offset = (int32_t)offset };
	return offset >= 8 && offset <= INT32_MAX;
}

/* Places are relative to the stack pointer at the function's start, which is the CFA - 8. */
static bool infer_from_start(struct search *search, size_t start, struct rule *rule)
{
	struct path path = path_start(start, false);

	if (!search_run(search, &path, search->code->at))
		return false;

	bool framed = path.fp.known && path.fp.base == RSP && path.pushed[RBP].known &&
		      path.fp.offset == path.pushed[RBP].offset;
	struct place *base = framed ? &path.fp : &path.sp;

	if (!base->known || base->base != RSP ||
	    !rule_start(rule, framed ? RBP : RSP, 8 - base->offset))
		return false;
	for (unsigned i = 0; i < RIP; i++)
		if (X86_64_PRESERVED >> i & 1 && path.pushed[i].known && !path.popped[i].known)
			rule_save(rule, i, path.pushed[i].offset - 8);
	return rule_save(rule, RIP, -8);
}

/* Places are relative to the registers at the address. */
static bool infer_from_return(struct search *search, struct rule *rule)
{
	struct path path = path_start(search->code->at, search->code->after_call);

	search->steps = 0;
	search->halts = false;
	if (!search_run(search, &path, GOAL_RETURN)) {
		/* Start-up code has nothing to return to, and puts a `hlt` after its call. */
		*rule = (struct rule){ .kind = RULE_OUTERMOST };
		return search->halts && search->code->after_call && search->steps <= 8;
	}
	if (!rule_start(rule, path.sp.base, path.sp.offset + 8))
		return false;
	for (unsigned i = 0; i < RIP; i++) {
		const struct place *from = &path.popped[i];

		if (X86_64_PRESERVED >> i & 1 && from->known && from->base == path.sp.base &&
		    !(path.pushed[i].known && path.pushed[i].offset == from->offset))
			rule_save(rule, i, from->offset - rule->cfa_offset);
	}
	return rule_save(rule, RIP, -8);
}

/* push of a register; sub $n,%rsp */
static bool may_grow_stack(const uint8_t *code)
{
	return (code[code[0] == 0x41] & 0xf8) == 0x50 ||
	       (code[0] == 0x48 && (code[1] | 2) == 0x83 && code[2] == 0xec);
}

/* Of the places before the address that lead to it, the start is the one with the largest frame. */
static bool infer_from_guess(struct search *search, struct rule *rule)
{
	const struct code_window *code = search->code;
	struct rule guess;
	bool found = false;

	search->steps = 0;
	for (size_t start = code->at; start-- && search->steps < STEPS_MAX;) {
		if (start + 3 > code->size || !may_grow_stack(code->bytes + start) ||
		    !infer_from_start(search, start, &guess))
			continue;
		if (!found || guess.cfa_register == RBP || guess.cfa_offset >= rule->cfa_offset)
			*rule = guess;
		found = true;
		if (rule->cfa_register == RBP)
			break;
	}
	return found;
}

static bool search_init(struct search *search, const struct code_window *code)
{
	*search = (struct search){ .code = code };
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &search->decoder))
		return false;
	cs_option(search->decoder, CS_OPT_DETAIL, CS_OPT_ON);
	search->instruction = cs_malloc(search->decoder);
	search->seen = mem_alloc(code->size + 1, 1);
	return true;
}

static void search_deinit(struct search *search)
{
	free(search->seen);
	vec_free(&search->branches);
	cs_free(search->instruction, 1);
	cs_close(&search->decoder);
}

size_t x86_64_measure(const struct code_window *code)
{
	struct path path = path_start(0, false);
	struct search search;
	size_t end = 0;

	if (!search_init(&search, code))
		return code->size;
	search_run(&search, &path, GOAL_NONE);
	for (size_t at = 0; at < code->size && at < end + PADDING_MAX; at++)
		if (search.seen[at])
			end = at + search.seen[at];
	search_deinit(&search);
	return end;
}

bool x86_64_infer_rule(const struct code_window *code, struct rule *rule)
{
	struct search search;

	if (!search_init(&search, code))
		return false;

	bool found = (code->has_start && infer_from_start(&search, 0, rule)) || infer_from_return(&search, rule) || (!code->has_start && infer_from_guess(&search, rule));

	search_deinit(&search);
	return found;
}
