// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Names a frame of generated code, and steps to its caller.
 *
 * Compiled frames have a fixed size, and interpreted ones a frame pointer. Stubs follow no one
 * rule, so each possible caller is checked: its address must be one that a call returns to. Unless
 * this method is sure to be the one that ran, the caller's bytecode must also invoke its name.
 */
#include "symbols/runtime/jvm/arch.h"
#include "symbols/unwind/walk.h"

/* The call stub's code lies within this distance of where Java returns to it. */
#define CALL_STUB_REACH 192UL

enum {
	STUB_FRAME_MAX = 4096,
	STUB_SEARCH_WORDS = 64,
	PUSHES_MAX = 4, /* that compiled code makes around a call to a stub */
};

/* What a blob makes of a frame. */
struct outcome {
	uint64_t frame;
	struct jvm_caller caller;
	enum stack_end end;
};

static uint64_t sample_time(const struct walk *walk)
{
	return walk->input->time;
}

/* The method of the interpreted frame at `fp`, if the frame's other slots agree with it. */
static const struct jvm_method *interpreted_method(struct jvm_frame *frame, uint64_t time,
						   uint64_t fp, int64_t *bci)
{
	const struct jvm_arch *arch = frame->jvm->arch;
	const struct jvm_method *method =
		jvm_method_at(frame->jvm, jvm_frame_word(frame, fp - 8UL * JVM_SLOT_METHOD), time);
	uint64_t cache = jvm_frame_word(frame, fp - 8UL * arch->cache_slot);

	if (!method || cache != method->pool_cache)
		return NULL;
	*bci = (int64_t)(jvm_frame_word(frame, fp - 8UL * arch->bcp_slot) - method->code);
	return !method->code_size || (uint64_t)*bci < method->code_size ? method : NULL;
}

/* Deoptimisation redirects a frame's return address, and keeps the original in the frame. */
static uint64_t original_pc(struct jvm_frame *frame, const struct jvm_blob *blob, uint64_t pc,
			    uint64_t sp)
{
	return pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]
		       ? jvm_frame_word(frame, sp + blob->original_pc_offset)
		       : pc;
}

static struct jvm_pc *exact_pc(const struct jvm_blob *blob, uint64_t address)
{
	struct jvm_pc *pc = jvm_scopes_find(blob, address);

	return pc && blob->code + pc->offset == address ? pc : NULL;
}

static bool follows_call(const struct walk *walk, struct jvm_frame *frame,
			 const struct jvm_blob *blob, uint64_t pc)
{
	struct jvm_frame there = { .jvm = frame->jvm, .blob = blob };
	uint64_t code = jvm_frame_code(&there, pc - 8, 8);

	return walk->arch->ends_with_call((const uint8_t *)&code);
}

/* Whether a compiled caller's own frame ends in a return address, as far as the copy goes. */
static bool leads_on(struct jvm_frame *frame, const struct jvm_blob *blob, uint64_t sp)
{
	struct stack_copy stack = *frame->stack;
	uint64_t pc;

	return !stack_copy_read(&stack, sp + blob->frame_size - 8, &pc) ||
	       jvm_code_cache_holds(frame->jvm, pc);
}

/* `callee` is the method to look for in the caller's bytecode, or NULL. */
static enum jvm_evidence check_in_blob(const struct walk *walk, struct jvm_frame *frame,
				       const struct jvm_caller *caller, const struct jvm_blob *blob,
				       const struct jvm_method *callee)
{
	const struct jvm_method *method = NULL;
	int64_t bci = 0;

	if (blob->kind == JVM_BLOB_INTERPRETER) {
		if (caller->fp < caller->sp || caller->fp % 8)
			return JVM_CONTRADICTED;
		if (callee)
			method = interpreted_method(frame, sample_time(walk), caller->fp, &bci);
	} else if (blob->method) {
		uint64_t address = original_pc(frame, blob, caller->pc, caller->sp);
		const struct jvm_pc *pc = exact_pc(blob, address);
		/* A safepoint's handler returns to the poll, and other stubs need no record. */
		bool needs_record = blob->kind == JVM_BLOB_COMPILED && frame->blob->method;

		if (!pc && needs_record && address)
			return JVM_CONTRADICTED;
		if (!pc && !follows_call(walk, frame, blob, address))
			return frame->blob->frame_size || !address ? JVM_UNDECIDED
								   : JVM_CONTRADICTED;
		if (!leads_on(frame, blob, caller->sp))
			return JVM_CONTRADICTED;
		if (pc && callee)
			method = jvm_scopes_innermost(frame->jvm, blob, pc, &bci);
	}
	return method ? jvm_method_invokes(frame->jvm, method, bci, callee) : JVM_UNDECIDED;
}

static enum jvm_evidence check_caller(const struct walk *walk, struct jvm_frame *frame,
				      const struct jvm_caller *caller,
				      const struct jvm_method *callee)
{
	struct jvm *jvm = frame->jvm;
	struct jvm_blob *blobs[2];
	enum jvm_evidence best = JVM_CONTRADICTED;

	if (caller->sp < frame->sp + !walk->interrupted || caller->sp % 8 ||
	    !jvm_code_cache_holds(jvm, caller->pc))
		return JVM_CONTRADICTED;
	if (caller->pc == jvm->call_stub_return)
		return JVM_UNDECIDED;

	size_t count = jvm_code_cache_find(jvm, caller->pc - 1, sample_time(walk), blobs);

	for (size_t i = 0; i < count; i++) {
		enum jvm_evidence evidence = check_in_blob(walk, frame, caller, blobs[i], callee);

		best = MAX(best, evidence);
	}
	return count ? best : JVM_UNDECIDED;
}

/* Takes the first of the frame's callers that has enough evidence, and forgets the others. */
static bool choose_caller(const struct walk *walk, struct jvm_frame *frame,
			  const struct jvm_method *callee, enum jvm_evidence needed,
			  struct outcome *outcome)
{
	size_t count = frame->count;

	frame->count = 0;
	for (size_t i = 0; i < count; i++) {
		frame->callers[i].pc &= walk->arch->code_mask;
		if (check_caller(walk, frame, &frame->callers[i], callee) >= needed) {
			outcome->caller = frame->callers[i];
			outcome->end = GO_ON;
			return true;
		}
	}
	return false;
}

/* Why the stack ends at a frame whose last two words end at `top`. */
static enum stack_end end_at(const struct walk *walk, uint64_t top)
{
	struct walk probe = *walk;

	probe.regs.value[walk->arch->fp] = top - 16;
	probe.regs.valid |= 1u << walk->arch->fp;

	enum stack_end end = walk_by_frame_pointer(&probe, STACK_END_NO_RULE);

	return end == GO_ON ? STACK_END_NO_RULE : end;
}

static uint64_t interpreted_frame(struct jvm *jvm, const struct jvm_method *method, int64_t bci)
{
	uint64_t key = map_mix((uintptr_t)method, method->code_size ? (uint64_t)bci : 0);
	uint64_t id = map_get(&jvm->interpreted_frames, key);

	if (!id) {
		struct runtime_place place = jvm_method_place(jvm, method, bci);

		id = runtime_frame(jvm->runtime, &place, 1);
		if (id)
			map_put(&jvm->interpreted_frames, key, id);
	}
	return id;
}

static enum jvm_frame_state interpreted_state(const struct walk *walk, struct jvm_frame *frame)
{
	const struct jvm_range *found = NULL;

	if (!walk->interrupted)
		return JVM_FRAME_WHOLE;
	vec_for_each(entry, &frame->jvm->method_entries)
		if (frame->pc >= entry->start && frame->pc < entry->end)
			found = entry;
	return frame->jvm->arch->in_interpreter(frame, found);
}

static void step_interpreted(const struct walk *walk, struct jvm_frame *frame,
			     struct outcome *outcome)
{
	struct jvm *jvm = frame->jvm;
	enum jvm_frame_state state = interpreted_state(walk, frame);
	uint64_t time = sample_time(walk), fp = frame->fp;
	const struct jvm_method *method = NULL;
	int64_t bci = 0;

	if (state == JVM_FRAME_ENTERING) {
		method = jvm_method_at(jvm, jvm_frame_register(frame, jvm->arch->method_register),
				       time);
	} else if (state == JVM_FRAME_WHOLE) {
		/* The slot is written only before calls; in between, a register is ahead of it. */
		uint64_t bcp = jvm_frame_register(frame, jvm->arch->bcp_register);

		method = interpreted_method(frame, time, fp, &bci);
		if (method && bcp - method->code < method->code_size)
			bci = (int64_t)(bcp - method->code);
		jvm_frame_add(frame, jvm_frame_word(frame, fp + 8),
			      jvm_frame_word(frame, fp - 8UL * JVM_SLOT_SENDER_SP),
			      jvm_frame_word(frame, fp));
		outcome->end = end_at(walk, fp + 16);
		/* Without a method, nothing shows that the frame pointer is this frame's. */
		outcome->frame = method ? 0 : runtime_unread_frame(jvm->runtime);
	}

	/* A class can be unloaded and loaded again unseen, with another in its place between. */
	size_t count = frame->count;

	if (!choose_caller(walk, frame, method, JVM_UNDECIDED, outcome) && method &&
	    !walk_ran_out(outcome->end)) {
		method = NULL;
		frame->count = count;
		choose_caller(walk, frame, NULL, JVM_UNDECIDED, outcome);
		if (state == JVM_FRAME_WHOLE)
			outcome->frame = runtime_unread_frame(jvm->runtime);
	}
	if (method)
		outcome->frame = interpreted_frame(jvm, method, bci);
	else if (!outcome->frame)
		outcome->frame = frame->blob->frame;
}

static bool is_at_edge(const struct walk *walk, struct jvm_frame *frame)
{
	const struct jvm_arch *arch = frame->jvm->arch;
	const struct jvm_blob *blob = frame->blob;
	bool after_osr_entry = blob->osr_entry && frame->pc >= blob->osr_entry;

	if (!blob->frame_size) {
		arch->in_frameless(frame);
		return true;
	}
	/* A thread can also stop at the poll in an epilogue. */
	if (!walk->interrupted)
		return !exact_pc(blob, frame->pc) && arch->in_epilogue(frame);
	return arch->in_epilogue(frame) ||
	       arch->in_prologue(frame, after_osr_entry ? blob->osr_entry : blob->entry);
}

/* Sets no frame unless this blob is what ran. */
static void step_compiled(const struct walk *walk, struct jvm_frame *frame, bool has_rival,
			  struct outcome *outcome)
{
	const struct jvm_blob *blob = frame->blob;
	bool is_certain = jvm_lifetime_holds(blob->lifetime, sample_time(walk));
	uint64_t top = frame->sp + blob->frame_size;
	struct jvm_pc *pc = NULL;

	/* A method calls an interpreted one through a stub that follows its own code. */
	if (walk->interrupted && frame->pc >= blob->stubs) {
		frame->jvm->arch->in_frameless(frame);
		if (exact_pc(blob, frame->callers[0].pc) &&
		    choose_caller(walk, frame, NULL, JVM_UNDECIDED, outcome))
			outcome->frame = frame->jvm->static_stub_frame;
		return;
	}
	if (!walk->interrupted)
		frame->pc = original_pc(frame, blob, frame->pc, frame->sp);
	if (!is_at_edge(walk, frame)) {
		if (!is_certain && !walk->interrupted && !exact_pc(blob, frame->pc) &&
		    !follows_call(walk, frame, blob, frame->pc))
			return;
		/* A record describes the instructions that lead up to it. */
		pc = jvm_scopes_find(blob, frame->pc + walk->interrupted);
		jvm_frame_add_linked(frame, top);
	}

	enum stack_end end = end_at(walk, top);
	/* Only at a call with a record is the frame sure to have its full size. */
	bool is_plain = is_certain && !walk->interrupted && exact_pc(blob, frame->pc);

	if (!choose_caller(walk, frame, is_plain ? NULL : blob->method, JVM_UNDECIDED, outcome) &&
	    walk->interrupted && !walk_ran_out(end)) {
		frame->jvm->arch->in_frameless(frame);
		for (uint64_t pushes = 1; pushes <= PUSHES_MAX; pushes++)
			jvm_frame_add_linked(frame, top + 8 * pushes);
		if (is_certain)
			choose_caller(walk, frame, blob->method, JVM_CONFIRMED, outcome);
	}
	if (outcome->end != GO_ON) {
		outcome->end = end;
		if (!is_certain && (has_rival || !walk_ran_out(end)))
			return;
	}
	outcome->frame = pc ? jvm_scopes_frame(frame->jvm, blob, pc) : blob->frame;
	if (!outcome->frame)
		outcome->frame = runtime_unread_frame(frame->jvm->runtime);
}

/* Whether the instruction before `pc` calls the frame's blob, directly or through a register. */
static bool calls_blob(const struct walk *walk, struct jvm_frame *frame, uint64_t pc)
{
	struct jvm_blob *blobs[2];

	if (!jvm_code_cache_find(frame->jvm, pc - 1, sample_time(walk), blobs))
		return false;

	struct jvm_frame there = { .jvm = frame->jvm, .blob = blobs[0] };
	uint64_t code = jvm_frame_code(&there, pc - 8, 8);
	uint64_t target = walk->arch->call_target((const uint8_t *)&code, pc);

	return target ? target >= frame->blob->start && target < frame->blob->end
		      : walk->arch->ends_with_call((const uint8_t *)&code);
}

/* A stub that sets no frame pointer leaves an outer frame's in place, so the call is checked. */
static bool choose_stub_caller(const struct walk *walk, struct jvm_frame *frame,
			       struct outcome *outcome)
{
	size_t kept = 0;

	for (size_t i = 0; i < frame->count; i++) {
		frame->callers[i].sp += frame->blob->pushed_arguments;
		if (calls_blob(walk, frame, frame->callers[i].pc & walk->arch->code_mask))
			frame->callers[kept++] = frame->callers[i];
	}
	frame->count = kept;
	return choose_caller(walk, frame, NULL, JVM_UNDECIDED, outcome);
}

static void add_by_frame_pointer(struct jvm_frame *frame)
{
	/* The stub of a method's entry barrier pushes a marker before the frame pointer. */
	uint64_t top = frame->fp + (jvm_frame_word(frame, frame->fp + 8) == UINT64_MAX ? 24 : 16);
	uint64_t fp = jvm_frame_word(frame, frame->fp);

	jvm_frame_add(frame, jvm_frame_word(frame, top - 8), top, fp);
}

/* Takes the first caller that is native code, and otherwise keeps them all. */
static bool choose_native_caller(const struct walk *walk, const struct jvm_frame *frame,
				 struct outcome *outcome)
{
	for (size_t i = 0; i < frame->count; i++) {
		struct jvm_caller caller = frame->callers[i];

		caller.pc &= walk->arch->code_mask;
		if (!jvm_code_cache_holds(frame->jvm, caller.pc) &&
		    walk_call_site(walk, caller.pc).kind != CALL_NONE) {
			outcome->caller = caller;
			outcome->end = GO_ON;
			return true;
		}
	}
	return false;
}

/* Whether the frame pointer of an interrupted stub is sure to be its own. */
static bool owns_frame_pointer(const struct jvm_frame *frame)
{
	return frame->fp - frame->sp < MAX(frame->blob->frame_size, 8) ||
	       frame->pc - frame->jvm->call_stub_return + CALL_STUB_REACH < 2 * CALL_STUB_REACH;
}

/* It pushes nothing, or else the frame pointer first and then a few registers. */
static void step_helper(const struct walk *walk, struct jvm_frame *frame, struct outcome *outcome)
{
	outcome->frame = frame->blob->frame;
	frame->jvm->arch->in_frameless(frame);
	for (uint64_t pushes = 1; pushes <= PUSHES_MAX; pushes++)
		jvm_frame_add_linked(frame, frame->sp + 8 * pushes + 8);
	choose_native_caller(walk, frame, outcome);
}

static void step_stub(const struct walk *walk, struct jvm_frame *frame, struct outcome *outcome)
{
	const struct jvm_arch *arch = frame->jvm->arch;
	const struct jvm_blob *blob = frame->blob;

	outcome->frame = blob->frame;
	if (blob->kind == JVM_BLOB_ADAPTER)
		arch->in_adapter(frame);
	else if (blob->kind == JVM_BLOB_DISPATCH)
		arch->in_frameless(frame);
	else if (!walk->interrupted && blob->frame_size)
		jvm_frame_add_linked(frame, frame->sp + blob->frame_size);
	else if (walk->interrupted && !arch->at_stub_edge(frame) && owns_frame_pointer(frame))
		add_by_frame_pointer(frame);
	if (blob->kind == JVM_BLOB_STUB && choose_native_caller(walk, frame, outcome))
		return;
	if (choose_caller(walk, frame, NULL, JVM_UNDECIDED, outcome) || blob->kind != JVM_BLOB_STUB)
		return;

	if (frame->fp - frame->sp < STUB_FRAME_MAX)
		add_by_frame_pointer(frame);
	if (walk->interrupted)
		arch->in_frameless(frame);
	if (walk->interrupted && blob->frame_size)
		jvm_frame_add_linked(frame, frame->sp + blob->frame_size);
	if (choose_stub_caller(walk, frame, outcome))
		return;
	/* What is left has pushed some registers, and left the frame pointer alone. */
	for (uint64_t i = 1; !walk->arch->has_link_register && i < STUB_SEARCH_WORDS; i++) {
		uint64_t slot = frame->sp + 8 * i;

		jvm_frame_add(frame, jvm_frame_word(frame, slot), slot + 8, frame->fp);
		if (walk->interrupted && choose_stub_caller(walk, frame, outcome))
			return;
		frame->count = 0;
	}
	outcome->end = end_at(walk, frame->sp + MAX(blob->frame_size, 16));
}

static struct outcome step_in(struct jvm *jvm, struct walk *walk, const struct jvm_blob *blob,
			      bool has_rival)
{
	struct outcome outcome = { .end = STACK_END_NO_RULE };
	struct jvm_frame frame = { .jvm = jvm,
				   .blob = blob,
				   .regs = &walk->regs,
				   .stack = &walk->stack,
				   .pc = walk->regs.pc,
				   .sp = walk->regs.value[walk->arch->sp] };

	frame.fp = jvm_frame_register(&frame, walk->arch->fp);
	if (blob->kind == JVM_BLOB_INTERPRETER)
		step_interpreted(walk, &frame, &outcome);
	else if (blob->method)
		step_compiled(walk, &frame, has_rival, &outcome);
	else if (blob->kind == JVM_BLOB_HELPER)
		step_helper(walk, &frame, &outcome);
	else
		step_stub(walk, &frame, &outcome);
	return outcome;
}

bool jvm_frames_step(struct jvm *jvm, struct runtime_step *step)
{
	struct walk *walk = step->walk;
	const struct architecture *arch = walk->arch;
	struct outcome outcome = { .end = STACK_END_NO_RULE };
	struct jvm_blob *blobs[2];

	/* The call stub is where native code enters Java. */
	if (walk->regs.pc == jvm->call_stub_return) {
		step->frame = jvm->call_stub_frame;
		step->end = walk_by_frame_pointer(walk, STACK_END_NO_RULE);
		return true;
	}
	if (!jvm_code_cache_holds(jvm, step->address))
		return false;

	size_t count = jvm_code_cache_find(jvm, step->address, sample_time(walk), blobs);

	for (size_t i = 0; i < count; i++) {
		struct outcome other = step_in(jvm, walk, blobs[i], count > 1);

		if (outcome.frame && other.frame && other.frame != outcome.frame)
			outcome = (struct outcome){ .end = STACK_END_NO_RULE };
		else if (other.frame)
			outcome = other;
	}
	step->frame = outcome.frame;
	step->end = outcome.end;
	if (outcome.end != GO_ON) {
		/* A perf map may yet name the frame, and the frame pointer leads on. */
		if (jvm->keeps_frame_pointers)
			return false;
		step->frame = outcome.frame ?: runtime_unread_frame(jvm->runtime);
		return true;
	}
	walk->regs.pc = outcome.caller.pc;
	walk->regs.value[arch->sp] = outcome.caller.sp;
	walk->regs.value[arch->fp] = outcome.caller.fp;
	walk->regs.valid = 1u << arch->sp | 1u << arch->fp;
	walk->interrupted = false;
	walk->sp_is_loose = false;
	walk->return_slot = 0;
	return true;
}
