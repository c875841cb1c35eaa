// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Steps that no unwind information vouches for, and the evidence that each needs: rules inferred
 * from code, frame pointers, searches of the stack, and the roots of coroutines.
 */
#include "symbols/elf/binary_tables.h"
#include "symbols/unwind/walk.h"

#define SEARCH_MAX (16 * KIB)

enum {
	CANDIDATES_MAX = 8
};

static uint64_t walk_sp(const struct walk *walk)
{
	return walk->regs.value[walk->arch->sp];
}

static bool walk_is_after_call(const struct walk *walk)
{
	return walk_call_site(walk, walk->regs.pc).kind != CALL_NONE;
}

/* A search of the stack for the return address of `frame`. */
struct search {
	struct frame frame;
	const struct rule_program
		*program;	  /* restores the registers once the CFA is known; or NULL */
	struct call_site skipped; /* a call to the function that is thought to have called it */
	uint64_t end;
};

/* Whether a return address lies in the function that the frame pointer shows to be the caller. */
static bool search_expects(const struct search *search, const struct walk *walk, uint64_t word)
{
	return calls_lead_to(&walk->unwinder->calls, search->skipped,
			     space_frame(walk->space, word - 1, walk->input->time));
}

/* Whether a word is the return address of a call to the frame's function. */
static bool search_accepts(const struct search *search, const struct walk *walk, uint64_t word)
{
	struct call_site site = walk_call_site(walk, word);

	return site.kind == CALL_INDIRECT
		       ? search_expects(search, walk, word)
		       : calls_lead_to(&walk->unwinder->calls, site, search->frame);
}

/* Returns through the slot, and tells how the stack then ends and where the caller's frame does. */
static enum stack_end search_try(const struct search *search, struct walk *walk, uint64_t slot,
				 uint64_t *frame_end)
{
	struct rule rule = walk->arch->at_entry;
	struct frame_list passed = { 0 };

	rule.cfa_offset += (int32_t)(slot - walk_sp(walk));

	enum stack_end end = search->program ? walk_by_program(walk, search->program, slot + 8)
					     : walk_by_offsets(walk, &rule);
	struct walk rest = *walk;

	if (end != GO_ON)
		return STACK_END_BAD_RULE;
	rest.searches = 0;
	end = walk_until(&rest, &passed, 1);
	*frame_end = walk_sp(&rest);
	if (end == STACK_END_TOO_DEEP)
		end = walk_until(&rest, &passed, STACK_MAX_FRAMES);
	return rest.fake_return ? STACK_END_COPY_CUT : end;
}

/*
 * A frame's unused words hold return addresses of earlier calls. So a candidate must be a call to
 * this very function, the stack must unwind from it, and no other caller may do as well.
 */
static bool walk_search(struct walk *walk, struct search search)
{
	struct stack_copy stack = walk->stack;
	struct walk best = *walk;
	unsigned tried = 0, best_rank = 0;
	bool is_ambiguous = false;

	/* With a link register, a return address's slot does not tell where the frame ends. */
	if (walk->arch->has_link_register || !walk->searches)
		return false;
	walk->searches--;
	search.end = MIN(search.end, walk_sp(walk) + SEARCH_MAX);
	for (uint64_t slot = walk_sp(walk), word, frame_end = 0; slot < search.end; slot += 8) {
		if (!stack_copy_read(&stack, slot, &word) || !search_accepts(&search, walk, word))
			continue;
		if (++tried > CANDIDATES_MAX)
			return false;

		struct walk caller = *walk;
		enum stack_end end = search_try(&search, &caller, slot, &frame_end);
		unsigned rank = end == STACK_END_COMPLETE ? 2 : walk_ran_out(end);

		if (rank == 2 && search_expects(&search, walk, word))
			rank++;
		if (!rank || rank < best_rank)
			continue;
		is_ambiguous = rank == best_rank && (is_ambiguous || word != best.regs.pc);
		best = caller;
		best_rank = rank;
		/* Beyond the caller's frame lie the calls of a recursion. */
		if (end == STACK_END_COMPLETE)
			search.end = MIN(search.end, frame_end);
	}
	if (best_rank && !is_ambiguous)
		*walk = best;
	return best_rank && !is_ambiguous;
}

/* Whether the frame pointer may be a caller's: that one's return address would lie below it. */
static bool walk_may_skip(const struct walk *walk, uint64_t fp)
{
	struct stack_copy stack = walk->stack;
	uint64_t word;

	if ((walk->interrupted && walk->arch->has_link_register) || fp - walk_sp(walk) > SEARCH_MAX)
		return true;
	for (uint64_t slot = walk_sp(walk); slot < fp; slot += 8)
		if (stack_copy_read(&stack, slot, &word) &&
		    walk_call_site(walk, word).kind != CALL_NONE)
			return true;
	return false;
}

/* A function that keeps no frame pointer leaves its caller's in place, and the step skips that one.
 */
enum stack_end walk_without_rule(struct walk *walk, const struct rule *rule, struct frame frame,
				 enum stack_end otherwise)
{
	uint64_t fp = walk->regs.value[walk->arch->fp];
	bool is_generated = !binary_of(frame.module);
	struct walk caller = *walk;
	enum stack_end end = walk_by_frame_pointer(&caller, otherwise);

	if (end != GO_ON)
		return rule->no_frame_pointer && end != STACK_END_SIGNAL_STACK ? otherwise : end;

	struct call_site site = walk_call_site(walk, caller.regs.pc);

	if (site.kind == CALL_NONE)
		return otherwise;
	/* Runtimes promise frame pointers, so generated code needs evidence against one. */
	if (rule->kind != RULE_FRAME_POINTER && (!is_generated || site.kind == CALL_DIRECT) &&
	    !calls_lead_to(&walk->unwinder->calls, site, frame) && walk_may_skip(walk, fp)) {
		if (walk_search(walk,
				(struct search){ .frame = frame, .skipped = site, .end = fp }))
			return GO_ON;
		if (rule->no_frame_pointer) {
			walk->searches = 0;
			return otherwise;
		}
		caller.guessed |= !is_generated;
	}
	*walk = caller;
	return GO_ON;
}

static enum stack_end walk_by_checked_offsets(struct walk *walk, const struct rule *rule)
{
	struct rule deeper = *rule;
	enum stack_end end = GO_ON;

	for (unsigned i = 0; i <= rule->pushes; i++, deeper.cfa_offset += 8) {
		struct walk caller = *walk;

		/* Assembly keeps values in scratch registers across calls to its own helpers. */
		caller.regs.valid |= 1u << rule->cfa_register & ~walk->arch->preserved;
		end = walk_by_offsets(&caller, &deeper);
		if (end == GO_ON && walk_is_after_call(&caller)) {
			*walk = caller;
			walk->sp_is_loose = walk->arch->has_link_register;
			return GO_ON;
		}
	}
	return walk_ran_out(end) || end == STACK_END_RED_ZONE ? end : STACK_END_NO_RULE;
}

enum stack_end walk_by_inference(struct walk *walk, const struct rule *rule, struct frame frame)
{
	enum stack_end end = walk_by_checked_offsets(walk, rule);

	return end == GO_ON ? end : walk_without_rule(walk, rule, frame, end);
}

/*
 * A coroutine's first function has a return address that no call left. A wrong rule reads such
 * words too, so the machine code must name the same slot, and the ABI's alignment must hold there.
 */
static bool walk_is_at_root(const struct walk *walk, const struct rule *code,
			    const struct walk *failed)
{
	struct walk second = *walk;
	enum stack_end end = STACK_END_NO_RULE;

	/* On arm64 a call does not move the stack, and the outermost frame pointer is 0. */
	if (failed->fake_return && walk->arch->has_link_register &&
	    !failed->regs.value[walk->arch->fp])
		return true;
	if (code->kind == RULE_OFFSETS)
		end = walk_by_offsets(&second, code);
	else if (code->kind == RULE_FRAME_POINTER)
		end = walk_by_frame_pointer(&second, end);
	return failed->fake_return && end == GO_ON && second.return_slot == failed->return_slot &&
	       walk_sp(failed) % 16 == 0;
}

enum stack_end walk_recover(struct walk *walk, struct frame frame, const struct walk *failed,
			    enum stack_end end)
{
	struct binary *binary = binary_of(frame.module);

	if (!binary)
		return end;

	struct rule rule = unwinder_rule(walk->unwinder, frame, !walk->interrupted);
	struct search search = { .frame = frame, .end = UINT64_MAX };

	if (rule.kind == RULE_SIGNAL || rule.kind == RULE_UNREADABLE)
		return end;
	walk->searches = failed->searches;
	if (rule.kind == RULE_PROGRAM && end == STACK_END_RED_ZONE) {
		search.program = rule.program;
	} else if (rule.kind == RULE_PROGRAM || (rule.kind == RULE_OFFSETS && !rule.inferred)) {
		struct rule code = binary_code_rule(binary, frame.offset, !walk->interrupted);

		/* A thunk that jumps by returning has a real return address above the false one. */
		if (walk_is_at_root(walk, &code, failed))
			return walk->interrupted && walk_search(walk, search) ? GO_ON
									      : STACK_END_COMPLETE;
		if (code.kind == RULE_OFFSETS && walk_by_checked_offsets(walk, &code) == GO_ON)
			return GO_ON;
	}
	return walk_search(walk, search) ? GO_ON : end;
}
