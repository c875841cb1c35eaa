// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Rules for code that has no unwind information, from what its instructions do to the stack. One
 * search runs from the function's start to the address, and another from there to a return. The
 * second needs no symbol, and the first works in a function that never returns. Where neither
 * does, the frame is taken to be as the prologue left it, and without a symbol the start is
 * guessed.
 */
#include "base/vec.h"
#include "symbols/arch/x86_64_state.h"
#include "symbols/disasm/capstone_handle.h"
#include "symbols/disasm/x86_encoding.h"

#define GOAL_RETURN SIZE_MAX
#define GOAL_NONE (SIZE_MAX - 1)

enum {
	PADDING_MAX = 16,
	STEPS_MAX = 4000, /* for each search */
	PROLOGUE_STEPS = 256,
	PROLOGUE_TAIL = 8, /* instructions that may still save registers once the frame is made */
};

struct path {
	size_t at;
	bool after_call, has_called;
	unsigned since_deepest; /* instructions since this path made `deepest`, plus 1; or 0 */
	struct x86_state state;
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
	struct x86_state *deepest; /* if not NULL, gets the state with the largest frame */
};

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

/* capstone lacks many vector instructions, none of which touches the stack pointer. */
static enum flow search_skip(struct search *search, struct path *path)
{
	struct x86_encoding encoding;

	if (!x86_encoding_read(&encoding, search->code->bytes + path->at,
			       search->code->size - path->at) ||
	    encoding.scheme == X86_LEGACY || x86_encoding_is_apx(&encoding))
		return FLOW_LOST;
	search->seen[path->at] = (uint8_t)encoding.size;
	path->at += encoding.size;
	path->after_call = false;
	return FLOW_ON;
}

static enum flow search_step(struct search *search, struct path *path)
{
	const cs_insn *instruction = search->instruction;
	const uint8_t *bytes = search->code->bytes + path->at;
	size_t left = search->code->size - path->at;
	uint64_t next = path->at;
	bool after_call = path->after_call;

	if (!cs_disasm_iter(search->decoder, &bytes, &left, &next, search->instruction))
		return search_skip(search, path);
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
	x86_state_apply(&path->state, instruction);
	return FLOW_ON;
}

/* Larger for a larger frame. One that was realigned is larger than any that was not. */
static int64_t state_depth(const struct x86_state *state)
{
	const struct x86_value *sp = &state->registers[RSP];

	if (!sp->known || sp->loaded || (sp->base != RSP && sp->base != REALIGNED))
		return INT64_MAX;
	return (sp->base == REALIGNED ? INT64_MAX / 2 : 0) - sp->offset;
}

static void search_note_depth(struct search *search, struct path *path)
{
	int64_t depth = state_depth(&path->state), most = state_depth(search->deepest);

	/* Later pushes are arguments. */
	path->has_called |= path->after_call;
	if (path->has_called)
		return;
	if (depth > most)
		path->since_deepest = 1;
	else if (depth < most || !path->since_deepest || path->since_deepest++ > PROLOGUE_TAIL)
		return;
	*search->deepest = path->state;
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
			if (path->at >= size || search->seen[path->at] ||
			    ++search->steps > STEPS_MAX)
				break;
			flow = search_step(search, path);
			if (search->deepest)
				search_note_depth(search, path);
		}
		if (flow == FLOW_RETURN && goal == GOAL_RETURN && path->state.registers[RSP].known)
			return true;
	}
	return false;
}

static struct path path_start(size_t at, bool after_call)
{
	struct path path = { .at = at, .after_call = after_call };

	x86_state_init(&path.state);
	return path;
}

static bool rule_start(struct rule *rule, struct x86_value cfa)
{
	*rule = (struct rule){ .kind = RULE_OFFSETS,
			       .inferred = true,
			       .cfa_register = cfa.base,
			       .cfa_offset = (int32_t)cfa.offset,
			       .cfa_is_loaded = cfa.loaded,
			       .cfa_load_offset = (int32_t)cfa.load_offset };
	return cfa.base != REALIGNED && cfa.offset == rule->cfa_offset &&
	       (cfa.offset >= 8 || cfa.base != RSP || cfa.loaded);
}

/* In a search from the function's start, values are relative to this, which is the CFA - 8. */
static const struct x86_value first_sp = { .known = true, .base = RSP };

static bool state_has_frame_pointer(const struct x86_state *state)
{
	return x86_values_equal(&state->registers[RBP], &state->pushed[RBP]);
}

/* `place` is how to find `value` now: a register, or a word of the frame. */
static bool rule_from_state(struct rule *rule, const struct x86_state *state,
			    struct x86_value place, const struct x86_value *value)
{
	place.offset = 8 - value->offset;
	if (!x86_values_relate(value, &first_sp) || !rule_start(rule, place))
		return false;
	rule->no_frame_pointer = !state_has_frame_pointer(state);
	for (unsigned i = 0; i < RIP; i++)
		if (X86_64_PRESERVED >> i & 1 && x86_values_relate(&state->pushed[i], &first_sp) &&
		    !x86_values_equal(&state->popped[i], &state->pushed[i]))
			rule_save(rule, i, state->pushed[i].offset - 8);
	return rule_save(rule, RIP, -8);
}

static bool rule_from_register(struct rule *rule, const struct x86_state *state, uint8_t number)
{
	return rule_from_state(rule, state, (struct x86_value){ .base = number },
			       &state->registers[number]);
}

static bool infer_from_start(struct search *search, size_t start, struct rule *rule)
{
	struct path path = path_start(start, false);

	return search_run(search, &path, search->code->at) &&
	       rule_from_register(rule, &path.state,
				  state_has_frame_pointer(&path.state) ? RBP : RSP);
}

/* Code that realigns its stack keeps the old pointer in a register, or on the new stack. */
static bool rule_from_old_sp(struct rule *rule, const struct x86_state *state)
{
	const struct x86_value *sp = &state->registers[RSP];

	for (unsigned i = 0; i < RIP; i++)
		if (X86_64_PRESERVED >> i & 1 && rule_from_register(rule, state, (uint8_t)i))
			return true;
	for (size_t i = 0; i < state->store_count; i++) {
		const struct x86_value *address = &state->stores[i].address;
		struct x86_value place = { .loaded = true,
					   .base = RSP,
					   .load_offset = address->offset - sp->offset };

		if (x86_values_relate(address, sp) &&
		    rule_from_state(rule, state, place, &state->stores[i].value))
			return true;
	}
	return false;
}

/* For the middle of a long function, and for code that only a jump table leads to. */
static void infer_from_prologue(struct search *search, struct rule *rule)
{
	const struct code_window *code = search->code;
	struct code_window prologue = { .bytes = code->prologue,
					.size = code->prologue_size,
					.has_start = true };
	struct path path = path_start(0, false);
	struct x86_state state = path.state;

	search->code = &prologue;
	search->deepest = &state;
	search->steps = STEPS_MAX - PROLOGUE_STEPS;
	search_run(search, &path, GOAL_NONE);
	search->code = code;
	search->deepest = NULL;
	if (!rule_from_register(rule, &state, state_has_frame_pointer(&state) ? RBP : RSP) &&
	    !rule_from_old_sp(rule, &state))
		*rule = (struct rule){ .kind = RULE_NONE,
				       .no_frame_pointer = !state_has_frame_pointer(&state) };
}

/* Values are relative to the registers at the address. */
static bool infer_from_return(struct search *search, struct rule *rule)
{
	struct path path = path_start(search->code->at, search->code->after_call);
	const struct x86_state *state = &path.state;

	search->steps = 0;
	search->halts = false;
	if (!search_run(search, &path, GOAL_RETURN)) {
		/* Start-up code has nothing to return to, and puts a `hlt` after its call. */
		*rule = (struct rule){ .kind = RULE_OUTERMOST };
		return search->halts && search->code->after_call && search->steps <= 8;
	}

	struct x86_value cfa = state->registers[RSP];

	cfa.offset += 8;
	if (!rule_start(rule, cfa))
		return false;
	for (unsigned i = 0; i < RIP; i++) {
		const struct x86_value *from = &state->popped[i];

		if (!(X86_64_PRESERVED >> i & 1) || !from->known ||
		    x86_values_equal(from, &state->pushed[i]))
			continue;
		if (x86_values_relate(from, &cfa))
			rule_save(rule, i, from->offset - cfa.offset);
		else if (i == RBP)
			return false;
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
		rule->no_frame_pointer = false; /* the start is not certain */
		found = true;
		if (rule->cfa_register == RBP)
			break;
	}
	return found;
}

static bool search_init(struct search *search, const struct code_window *code)
{
	*search = (struct search){ .code = code };
	if (!capstone_handle_open(ARCH_X86_64, &search->decoder))
		return false;
	cs_option(search->decoder, CS_OPT_DETAIL, CS_OPT_ON);
	search->instruction = cs_malloc(search->decoder);
	search->seen = mem_alloc(MAX(code->size, code->prologue_size) + 1, 1);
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

	bool found = (code->has_start && infer_from_start(&search, 0, rule)) ||
		     infer_from_return(&search, rule) ||
		     (!code->prologue && infer_from_guess(&search, rule));

	if (!found && code->prologue)
		infer_from_prologue(&search, rule);
	search_deinit(&search);
	return found || code->prologue;
}
