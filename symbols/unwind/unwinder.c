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

struct unwinder *unwinder_create(struct symbols *symbols)
{
	struct unwinder *unwinder = mem_new(struct unwinder);

	unwinder->arch = architecture_of(symbols->options.arch);
	rule_cache_init(&unwinder->rules, unwinder->arch);
	unwinder->frames = mem_alloc(STACK_MAX_FRAMES, sizeof(struct frame));
	unwinder->sps = mem_alloc(STACK_MAX_FRAMES, sizeof(uint64_t));
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	rule_cache_deinit(&unwinder->rules);
	free(unwinder->frames);
	free(unwinder->sps);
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
	uint64_t key = rule_cache_base(frame.module->info.serial, after_call) + frame.offset;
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

enum stack_end walk_until(struct walk *walk, struct frame *frames, size_t *count, size_t most)
{
	enum stack_end end = GO_ON;

	while (end == GO_ON) {
		walk_plain_frames(walk, frames, count, most);

		uint64_t address = walk->regs.pc - !walk->interrupted;
		struct frame frame;

		if (*count == most)
			return STACK_END_TOO_DEEP;
		if (!walk->region || address < walk->region->start || address >= walk->region->end)
			walk->region = space_find(walk->space, address);
		if (!walk->region) {
			walk->fake_return = !walk->regs.pc && !walk->interrupted;
			return walk->fake_return ? STACK_END_BAD_RULE : STACK_END_NO_MAPPING;
		}

		struct rule rule = walk_locate(walk, address, &frame);

		if (frames) {
			frames[*count] = frame;
			walk->unwinder->sps[*count] = walk->regs.value[walk->arch->sp];
		}
		/* A runtime may push a return address that follows no call. */
		if (walk->space->runtime_count &&
		    runtimes_step(walk, &rule, frames ? *count : SIZE_MAX, &end)) {
			++*count;
			continue;
		}
		if (rule.kind == RULE_NO_CALL) {
			walk->fake_return = rule.by_return;
			return STACK_END_BAD_RULE;
		}
		++*count;
		end = walk_step(walk, &rule, frame);
	}
	return end;
}

static bool may_recover(enum stack_end end)
{
	return end == STACK_END_BAD_RULE || end == STACK_END_NO_MAPPING ||
	       end == STACK_END_NO_RULE || end == STACK_END_RED_ZONE;
}

/* Few steps fail, so the state before one is not kept: walking again finds it. */
static enum stack_end walk_all(struct walk *walk, struct frame *frames, size_t *count)
{
	enum stack_end end = GO_ON;

	while (end == GO_ON) {
		struct walk before = *walk;
		size_t first = *count;

		end = walk_until(walk, frames, count, STACK_MAX_FRAMES);
		runtimes_rewind(walk->unwinder, *count);
		if (!may_recover(end) || *count == first)
			break;
		walk_until(&before, NULL, &first, *count - 1);
		end = walk_recover(&before, frames[*count - 1], walk, end);
		if (end == GO_ON) {
			*walk = before;
		} else if (end == STACK_END_COMPLETE && walk->regs.pc) {
			/* The function that a coroutine would return to. */
			walk->unwinder->sps[*count] = walk->regs.value[walk->arch->sp];
			frames[(*count)++] =
				space_frame(walk->space, walk->regs.pc, walk->input->time);
		}
	}
	return end == STACK_END_COMPLETE && walk->guessed ? STACK_END_GUESSED : end;
}

/* A runtime that takes part in unwinding may have stacks of its own, which it moves and reuses. */
static unsigned walk_flags(const struct walk *walk, enum stack_end end)
{
	const struct space *space = walk->space;
	bool is_top = walk->is_at_top && end == STACK_END_COMPLETE &&
		      !(walk->region->module && walk->region->module->info.flags & MODULE_GO);

	for (size_t i = 0; i < space->runtime_count; i++)
		is_top &= !space->runtimes[i]->ops->step;
	return (is_top ? UNWIND_REACHED_TOP : 0) |
	       (space->runtime_count || space->jit ? UNWIND_READS_PROCESS : 0);
}

struct unwind_result unwinder_run(struct unwinder *unwinder, struct space *space,
				  const struct unwind_input *input)
{
	const struct architecture *arch = unwinder->arch;
	const struct regs *regs = input->regs;
	struct unwind_result result = { .frames = unwinder->frames, .end = STACK_END_UNSUPPORTED };

	if (arch && !regs->is_32bit && regs->valid >> arch->sp & 1) {
		struct stack_piece whole = { regs->value[arch->sp], input->stack_size };
		struct walk walk = {
			.unwinder = unwinder,
			.arch = arch,
			.input = input,
			.space = space,
			.stack = { .bytes = input->stack,
				   .pieces = input->piece_count ? input->pieces : &whole,
				   .piece_count = MAX(input->piece_count, 1) },
			.regs = *regs,
			.searches = SEARCHES_MAX,
			.interrupted = true,
		};

		result.end = walk_all(&walk, unwinder->frames, &result.count);
		if (space->runtime_count && result.count)
			runtimes_finish(unwinder, space, input, &walk, &result);
		result.stack_used = walk.stack.used;
		result.flags |= walk_flags(&walk, result.end);
		if (result.end == STACK_END_ABSENT_PAGE && input->copy_end == COPY_END_ABSENT &&
		    input->stack_size && !space->symbols->options.offline)
			stack_pages_fill(&unwinder->pages, space->pid, stack_copy_end(&walk.stack),
					 input->time);
	}
	if (!result.count)
		unwinder->frames[result.count++] = space_frame(space, regs->pc, input->time);
	leaf_make_precise(unwinder, space, input, regs->pc, &result);
	return result;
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
