// SPDX-License-Identifier: GPL-2.0-or-later
/* Walks from a sample's registers to the outermost frame, with a cache of rules. */
#include "symbols/elf/binary.h"
#include "symbols/jit/jit.h"
#include "symbols/runtime/hooks.h"
#include "symbols/runtime/runtime.h"
#include "symbols/unwind/walk.h"

enum {
	SEARCHES_MAX = 4, /* for one sample */
};

/* The arrays are a little longer than needed, so that their starts fall in different cache sets. */
struct stack_room {
	struct frame frames[STACK_MAX_FRAMES + 20];
	uint64_t sps[STACK_MAX_FRAMES + 32];
};

/* One stack of a group. */
struct unwinding {
	struct walk walk;
	struct frame_list list;
	struct stack_piece whole; /* for a copy that is not in pieces */
	enum stack_end end;
};

struct unwinder *unwinder_create(struct symbols *symbols)
{
	struct unwinder *unwinder = mem_new(struct unwinder);

	unwinder->arch = architecture_of(symbols->options.arch);
	rule_cache_init(&unwinder->rules, unwinder->arch);
	unwinder->rooms = mem_resize(NULL, UNWIND_GROUP_MAX, sizeof(*unwinder->rooms));
	unwinder->frames = unwinder->rooms->frames;
	unwinder->sps = unwinder->rooms->sps;
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	rule_cache_deinit(&unwinder->rules);
	free(unwinder->rooms);
	vec_free(&unwinder->placed);
	free(unwinder);
}

/* From a jitdump, whose .eh_frame is written as if it followed the code at a multiple of 8. */
static struct rule generated_rule(const struct architecture *arch, struct frame frame)
{
	const uint64_t start = MIB; /* any address will do */
	uint64_t inside = 0, code_size = 0;
	size_t size = 0;
	void *eh_frame = jit_copy_eh_frame(frame, &size, &inside, &code_size);
	struct cfi *cfi = cfi_open_memory(eh_frame, size, start + (code_size + 7) / 8 * 8);
	struct rule rule;

	/* A program would not outlast `cfi`. */
	if (cfi_find_rule(cfi, arch, start + inside, &rule) && rule.kind == RULE_OFFSETS)
		rule.inferred = true;
	else
		rule = (struct rule){ .kind = RULE_NONE };
	cfi_close(cfi);
	return rule;
}

struct rule unwinder_rule(struct unwinder *unwinder, struct frame frame, bool after_call)
{
	uint64_t key = rule_cache_key(rule_cache_base(frame.module->info.serial), frame.offset,
				      after_call);
	const struct cached_rule *cached = rule_cache_find(&unwinder->rules, key);

	if (!cached) {
		struct binary *binary = binary_of(frame.module);

		cached = rule_cache_add(&unwinder->rules, key,
					binary ? binary_rule(binary, frame.offset, after_call)
					       : generated_rule(unwinder->arch, frame));
	}

	struct rule rule = unwinder->rules.shapes.at[cached->shape].rule;

	rule.cfa_offset = cached->cfa_offset;
	return rule;
}

static enum stack_end walk_step(struct walk *walk, const struct rule *rule, struct frame frame)
{
	switch (rule->kind) {
	case RULE_OFFSETS:
		return rule->inferred ? walk_by_inference(walk, rule, frame)
				      : walk_by_offsets(walk, rule);
	case RULE_PROGRAM:
		return walk_by_program(walk, rule->program, 0);
	case RULE_OUTERMOST:
		walk->is_at_top = true;
		return STACK_END_COMPLETE;
	case RULE_SIGNAL:
		return walk_out_of_signal(walk);
	case RULE_UNREADABLE:
		return walk_without_rule(walk, rule, frame, STACK_END_NO_FILE);
	default:
		return walk_without_rule(walk, rule, frame, STACK_END_NO_RULE);
	}
}

/*
 * Without unwind information, generated code is taken to keep a frame pointer. CPython's
 * trampolines do not: they move the stack pointer by one word, call, and move it back.
 */
static struct rule walk_guess_generated(struct walk *walk, const struct jit_place *place)
{
	const struct architecture *arch = walk->arch;
	const struct regs *regs = &walk->regs;
	struct rule rule = arch->at_entry;
	uint64_t sp = regs->value[arch->sp], fp = regs->value[arch->fp], top;
	bool is_bare = place->is_trampoline && fp != sp;
	/* Between `push %rbp` and `mov %rsp,%rbp`. */
	bool is_half_built =
		walk->interrupted && stack_copy_read(&walk->stack, sp, &top) && top == fp;

	rule.inferred = true;
	if (walk->interrupted && place->at_edge && (!is_half_built || arch->has_link_register))
		return rule;
	rule.cfa_offset += 8;
	if (arch->has_link_register || (!is_bare && !is_half_built))
		rule.kind = RULE_NONE;
	return rule;
}

/* Describes the frame that the walk is in, which has a mapping. */
static struct rule walk_locate(struct walk *walk, uint64_t address, struct frame *frame)
{
	struct rule rule = { .kind = RULE_NONE };

	if (walk->region->module) {
		*frame = (struct frame){ walk->region->module, address - walk->region->bias };
		rule = unwinder_rule(walk->unwinder, *frame, !walk->interrupted);
		frame->offset += rule.by_return && !walk->interrupted;
		return rule;
	}

	struct jit_place place = jit_locate(walk->space->jit, address, walk->input->time);

	*frame = place.frame;
	if (place.has_eh_frame)
		rule = unwinder_rule(walk->unwinder, *frame, false);
	return rule.kind == RULE_NONE ? walk_guess_generated(walk, &place) : rule;
}

/* Passes one frame of any kind. */
static enum stack_end walk_pass_frame(struct walk *walk, struct frame_list *list, size_t most)
{
	uint64_t address = walk->regs.pc - !walk->interrupted;
	enum stack_end end = GO_ON;
	struct frame frame;

	if (list->count == most)
		return STACK_END_TOO_DEEP;
	if (!walk->region || address < walk->region->start || address >= walk->region->end)
		walk->region = space_find(walk->space, address);
	if (!walk->region) {
		walk->fake_return = !walk->regs.pc && !walk->interrupted;
		return walk->fake_return ? STACK_END_BAD_RULE : STACK_END_NO_MAPPING;
	}

	struct rule rule = walk_locate(walk, address, &frame);

	frame_list_add(list, frame, walk->regs.value[walk->arch->sp]);
	/* A runtime may push a return address that follows no call. */
	if (walk->space->runtime_count &&
	    runtimes_step(walk, &rule, list->frames ? list->count - 1 : SIZE_MAX, &end))
		return end;
	if (rule.kind != RULE_NO_CALL)
		return walk_step(walk, &rule, frame);
	list->count--;
	walk->fake_return = rule.by_return;
	return STACK_END_BAD_RULE;
}

enum stack_end walk_until(struct walk *walk, struct frame_list *list, size_t most)
{
	enum stack_end end;

	do
		walks_pass_plain_frames(&walk, &list, 1, most);
	while ((end = walk_pass_frame(walk, list, most)) == GO_ON);
	return end;
}

static bool may_recover(enum stack_end end)
{
	return end == STACK_END_BAD_RULE || end == STACK_END_NO_MAPPING ||
	       end == STACK_END_NO_RULE || end == STACK_END_RED_ZONE;
}

static void walk_init(struct walk *walk, struct unwinder *unwinder, const struct unwind_job *job,
		      const struct stack_piece *whole)
{
	const struct unwind_input *input = &job->input;

	*walk = (struct walk){
		.unwinder = unwinder,
		.arch = unwinder->arch,
		.input = input,
		.space = job->space,
		.stack = { .bytes = input->stack,
			   .pieces = input->piece_count ? input->pieces : whole,
			   .piece_count = MAX(input->piece_count, 1) },
		.regs = *input->regs,
		.searches = SEARCHES_MAX,
		.interrupted = true,
	};
}

/* Few steps fail, so the state before one is not kept: walking again finds it. */
static enum stack_end unwinding_complete(struct unwinding *unwinding, const struct unwind_job *job)
{
	struct walk *walk = &unwinding->walk, before;
	struct frame_list *list = &unwinding->list, passed = { 0 };
	enum stack_end end = unwinding->end;

	do {
		if (end == GO_ON)
			end = walk_until(walk, list, STACK_MAX_FRAMES);
		runtimes_rewind(walk->unwinder, list->count);
		if (!may_recover(end) || list->count == passed.count)
			break;
		if (!passed.count)
			walk_init(&before, walk->unwinder, job, &unwinding->whole);
		walk_until(&before, &passed, list->count - 1);
		end = walk_recover(&before, list->frames[list->count - 1], walk, end);
		passed.count = list->count;
		if (end == GO_ON)
			*walk = before;
		/* The function that a coroutine would return to. */
		if (end == STACK_END_COMPLETE && walk->regs.pc && list->count < STACK_MAX_FRAMES)
			frame_list_add(list,
				       space_frame(walk->space, walk->regs.pc, walk->input->time),
				       walk->regs.value[walk->arch->sp]);
	} while (end == GO_ON);
	return end == STACK_END_COMPLETE && walk->guessed ? STACK_END_GUESSED : end;
}

static bool space_has_runtime_steps(const struct space *space)
{
	for (size_t i = 0; i < space->runtime_count; i++)
		if (space->runtimes[i]->ops->step)
			return true;
	return false;
}

/* A runtime that takes part in unwinding may have stacks of its own, which it moves and reuses. */
static unsigned walk_flags(const struct walk *walk, enum stack_end end)
{
	const struct space *space = walk->space;
	bool is_top = walk->is_at_top && end == STACK_END_COMPLETE &&
		      !(walk->region->module && walk->region->module->info.flags & MODULE_GO) &&
		      !space_has_runtime_steps(space);

	return (is_top ? UNWIND_REACHED_TOP : 0) |
	       (space->runtime_count || space->jit ? UNWIND_READS_PROCESS : 0);
}

static void unwinding_start(struct unwinding *unwinding, struct unwinder *unwinder,
			    const struct unwind_job *job, struct stack_room *room)
{
	const struct architecture *arch = unwinder->arch;
	const struct regs *regs = job->input.regs;

	unwinding->list = (struct frame_list){ room->frames, room->sps, 0 };
	unwinding->end = STACK_END_UNSUPPORTED;
	if (!arch || regs->is_32bit || !(regs->valid >> arch->sp & 1))
		return;
	unwinding->end = GO_ON;
	unwinding->whole = (struct stack_piece){ regs->value[arch->sp], job->input.stack_size };
	walk_init(&unwinding->walk, unwinder, job, &unwinding->whole);
}

/* Takes the walks to their ends, side by side. But a runtime's steps are of one stack at a time. */
static void unwindings_advance(struct unwinding *unwindings, size_t count)
{
	struct unwinding *going[UNWIND_GROUP_MAX];
	size_t left = 0;

	for (struct unwinding *one = unwindings; one < unwindings + count; one++)
		if (one->end == GO_ON && !space_has_runtime_steps(one->walk.space))
			going[left++] = one;
	while ((count = left)) {
		struct walk *walks[UNWIND_GROUP_MAX];
		struct frame_list *lists[UNWIND_GROUP_MAX];

		for (size_t i = 0; i < count; i++) {
			walks[i] = &going[i]->walk;
			lists[i] = &going[i]->list;
		}
		walks_pass_plain_frames(walks, lists, count, STACK_MAX_FRAMES);
		left = 0;
		for (size_t i = 0; i < count; i++) {
			going[i]->end = walk_pass_frame(walks[i], lists[i], STACK_MAX_FRAMES);
			if (going[i]->end == GO_ON)
				going[left++] = going[i];
		}
	}
}

static void unwinding_finish(struct unwinding *unwinding, struct unwinder *unwinder,
			     struct unwind_job *job)
{
	const struct unwind_input *input = &job->input;
	struct unwind_result *result = &job->result;
	struct walk *walk = &unwinding->walk;
	struct space *space = job->space;

	unwinder->frames = unwinding->list.frames;
	unwinder->sps = unwinding->list.sps;
	*result = (struct unwind_result){ .frames = unwinder->frames, .end = unwinding->end };
	if (result->end != STACK_END_UNSUPPORTED) {
		result->end = unwinding_complete(unwinding, job);
		result->count = unwinding->list.count;
		if (space->runtime_count && result->count)
			runtimes_finish(unwinder, space, input, walk, result);
		result->stack_used = walk->stack.used;
		result->flags |= walk_flags(walk, result->end);
		if (result->end == STACK_END_ABSENT_PAGE && input->copy_end == COPY_END_ABSENT &&
		    input->stack_size && !space->symbols->options.offline)
			stack_pages_fill(&unwinder->pages, space->pid, stack_copy_end(&walk->stack),
					 input->time);
	}
	if (!result->count)
		unwinder->frames[result->count++] =
			space_frame(space, input->regs->pc, input->time);
	leaf_make_precise(unwinder, space, input, input->regs->pc, result);
}

void unwinder_run_group(struct unwinder *unwinder, struct unwind_job *jobs, size_t count)
{
	struct unwinding unwindings[UNWIND_GROUP_MAX];

	for (size_t i = 0; i < count; i++)
		unwinding_start(&unwindings[i], unwinder, &jobs[i], &unwinder->rooms[i]);
	unwindings_advance(unwindings, count);
	for (size_t i = 0; i < count; i++)
		unwinding_finish(&unwindings[i], unwinder, &jobs[i]);
}

struct unwind_result unwinder_run(struct unwinder *unwinder, struct space *space,
				  const struct unwind_input *input)
{
	struct unwind_job job = { .space = space, .input = *input };

	unwinder_run_group(unwinder, &job, 1);
	return job.result;
}

struct unwind_result unwinder_follow(struct unwinder *unwinder, struct space *space,
				     const struct unwind_input *input, const uint64_t *chain,
				     size_t count)
{
	struct unwind_result result = { .frames = unwinder->frames, .end = STACK_END_UNCHECKED };
	uint64_t mask = unwinder->arch ? unwinder->arch->code_mask : UINT64_MAX;

	for (size_t i = 0; i < MIN(count, STACK_MAX_FRAMES); i++) {
		struct frame frame = space_frame(space, (chain[i] & mask) - (i > 0), input->time);

		/* The kernel follows whatever the last frame pointer held. */
		if (i && frame.module == space->symbols->unknown)
			break;
		unwinder->frames[result.count++] = frame;
	}
	if (result.count == STACK_MAX_FRAMES ||
	    (result.count == count && input->copy_end == COPY_END_LIMIT))
		result.end = STACK_END_TOO_DEEP;
	else if (result.count == count && input->copy_end == COPY_END_NO_ROOM)
		result.end = STACK_END_SHED;
	leaf_add_link_register(unwinder, space, input, &result);
	if (space->runtime_count)
		runtimes_finish(unwinder, space, input, NULL, &result);
	leaf_make_precise(unwinder, space, input, chain[0], &result);
	return result;
}
