// SPDX-License-Identifier: GPL-2.0-or-later
/* The walk from a sample's registers to the outermost frame. */
#include "symbols/elf/binary.h"
#include "symbols/unwind/expression.h"
#include "symbols/jit/jit.h"
#include "symbols/space.h"
#include "symbols/unwind/stack_pages.h"

enum {
	CACHE_BITS = 13,
	CACHE_LINE = 64,
	READ_AHEAD = 1536,
};

/* One cache line. */
struct cached_rule {
	uint64_t serial, offset;
	struct rule rule;
};

struct unwinder {
	const struct architecture *arch;
	struct cached_rule *cache;
	void *cache_memory;
	struct frame *frames;
	uint64_t returns[1024]; /* places that are known to follow a call */
	struct stack_pages pages;
};

struct walk {
	struct unwinder *unwinder;
	const struct architecture *arch;
	struct space *space;
	const struct region *region; /* that of the last address, which the next often shares */
	struct stack_copy stack;
	uint64_t fetched; /* how much of it has been asked into the cache */
	struct regs regs;
	uint64_t time;
	bool interrupted; /* the pc is where the thread was stopped, not a return address */
	bool sp_is_loose; /* a frame pointer does not tell it on arm64: it may be too low */
};

/* A step's result, where the walk goes on. */
#define GO_ON STACK_END_COUNT

struct unwinder *unwinder_create(struct symbols *symbols)
{
	struct unwinder *unwinder = mem_new(struct unwinder);
	char *memory = mem_alloc((1 << CACHE_BITS) + 1, sizeof(struct cached_rule));

	unwinder->arch = architecture_of(symbols->options.arch);
	unwinder->cache_memory = memory;
	unwinder->cache = (struct cached_rule *)(memory + -(uintptr_t)memory % CACHE_LINE);
	unwinder->frames = mem_alloc(STACK_MAX_FRAMES, sizeof(struct frame));
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	free(unwinder->cache_memory);
	free(unwinder->frames);
	free(unwinder);
}

static const struct rule *unwinder_rule(struct unwinder *unwinder, struct frame frame,
					bool after_call)
{
	uint64_t serial = frame.module->info.serial;
	struct cached_rule *cached =
		&unwinder->cache[(frame.offset + (serial << 24)) * 0x9e3779b97f4a7c15 >>
				 (64 - CACHE_BITS)];

	if (cached->offset != frame.offset || cached->serial != serial)
		*cached = (struct cached_rule){ serial, frame.offset,
						binary_rule(binary_of(frame.module), frame.offset,
							    after_call) };
	return &cached->rule;
}

static bool walk_knows(const struct walk *walk, unsigned number)
{
	return walk->regs.valid >> number & 1;
}

static enum stack_end walk_failure(const struct walk *walk)
{
	return walk->stack.missed ? STACK_END_COPY_CUT : STACK_END_BAD_RULE;
}

/* Moves to the caller, whose other registers are in place. */
static enum stack_end walk_return(struct walk *walk, uint64_t sp)
{
	const struct architecture *arch = walk->arch;
	struct regs *regs = &walk->regs;

	if (!walk_knows(walk, arch->return_address))
		return walk_failure(walk);
	regs->pc = regs->value[arch->return_address] & arch->code_mask;
	if (!regs->pc)
		return STACK_END_COMPLETE;
	regs->value[arch->sp] = sp;
	regs->value[arch->return_address] = regs->pc;
	regs->valid = (regs->valid & arch->preserved) | 1u << arch->sp;
	walk->interrupted = false;
	return GO_ON;
}

/* An epilogue's rule still names the slots that it has popped, which lie below the copy. */
static void walk_restore(struct walk *walk, unsigned number, uint64_t address)
{
	if (stack_copy_read(&walk->stack, address, &walk->regs.value[number]))
		walk->regs.valid |= 1u << number;
	else if (!walk->interrupted || address >= walk->stack.start ||
		 (number == walk->arch->return_address && !walk->arch->has_link_register))
		walk->regs.valid &= ~(1u << number);
}

static enum stack_end walk_by_offsets(struct walk *walk, const struct rule *rule)
{
	const struct architecture *arch = walk->arch;
	struct regs *regs = &walk->regs;
	const int16_t *slot = rule->slots;

	if (!walk_knows(walk, rule->cfa_register))
		return STACK_END_BAD_RULE;

	uint64_t cfa = regs->value[rule->cfa_register];

	if (rule->cfa_is_loaded &&
	    !stack_copy_read(&walk->stack, cfa + (uint64_t)rule->cfa_load_offset, &cfa))
		return STACK_END_COPY_CUT;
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

static enum stack_end walk_by_program(struct walk *walk, const struct rule_program *program)
{
	const struct architecture *arch = walk->arch;
	struct regs before = walk->regs;
	struct expression_input input = { &before, &walk->stack, 0 };
	uint64_t result;
	bool is_value;

	/* A PLT's rule computes with the pc. */
	if (!arch->has_link_register) {
		before.valid |= 1u << arch->return_address;
		before.value[arch->return_address] = before.pc;
		walk->regs.valid &= ~(1u << arch->return_address);
	}
	if (!expression_run(&program->cfa, &input, &input.cfa, &is_value))
		return walk_failure(walk);
	walk->regs.value[arch->sp] = input.cfa;
	for (uint32_t left = program->changed; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctz(left);

		if (!expression_run(&program->registers[number], &input, &result, &is_value)) {
			walk->regs.valid &= ~(1u << number);
		} else if (is_value) {
			walk->regs.value[number] = result;
			walk->regs.valid |= 1u << number;
		} else {
			walk_restore(walk, number, result);
		}
	}
	if (!walk->interrupted && walk->regs.value[arch->sp] == before.value[arch->sp])
		return STACK_END_BAD_RULE;
	return walk_return(walk, walk->regs.value[arch->sp]);
}

static enum stack_end walk_out_of_signal(struct walk *walk)
{
	const struct architecture *arch = walk->arch;
	uint64_t address = walk->regs.value[arch->sp] + arch->context_offset;

	walk->regs.valid = 0;
	for (size_t i = 0; i < arch->context_count; i++, address += 8) {
		stack_copy_read(&walk->stack, address, &walk->regs.value[arch->context_numbers[i]]);
		walk->regs.valid |= 1u << arch->context_numbers[i];
	}
	walk->interrupted = true;
	walk->sp_is_loose = false;
	return stack_copy_read(&walk->stack, address, &walk->regs.pc) ? GO_ON : STACK_END_COPY_CUT;
}

/* Whether a pc that no unwind information vouches for is a return address. */
static bool walk_is_plausible(const struct walk *walk, uint64_t pc)
{
	const struct region *region = space_find(walk->space, pc - 1);

	if (!region || !region->module)
		return region;

	uint64_t key = map_mix(region->module->info.serial, pc - region->bias);
	uint64_t *known = &walk->unwinder->returns[key % ARRAY_SIZE(walk->unwinder->returns)];

	if (*known != key && !binary_follows_call(binary_of(region->module), pc - region->bias))
		return false;
	*known = key;
	return true;
}

/* The frame pointer points at the caller's, and the return address lies just above. */
static enum stack_end walk_by_frame_pointer(struct walk *walk, enum stack_end otherwise)
{
	const struct architecture *arch = walk->arch;
	struct regs *regs = &walk->regs;
	uint64_t fp = regs->value[arch->fp], pc;

	if (!walk_knows(walk, arch->fp) || fp % 8 || fp < regs->value[arch->sp])
		return otherwise;
	if (!stack_copy_read(&walk->stack, fp, &regs->value[arch->fp]) ||
	    !stack_copy_read(&walk->stack, fp + 8, &pc))
		return fp - regs->value[arch->sp] < 8 * MIB ? STACK_END_COPY_CUT : otherwise;
	if (!walk_is_plausible(walk, pc & arch->code_mask))
		return otherwise;
	regs->value[arch->return_address] = pc;
	regs->valid = 1u << arch->fp | 1u << arch->return_address;
	walk->sp_is_loose = arch->has_link_register;
	return walk_return(walk, fp + 16);
}

static enum stack_end walk_by_inference(struct walk *walk, const struct rule *rule)
{
	struct rule deeper = *rule;
	enum stack_end end = GO_ON;

	for (unsigned i = 0; i <= rule->pushes; i++, deeper.cfa_offset += 8) {
		struct walk trial = *walk;

		/* Assembly keeps values in scratch registers across calls to its own helpers. */
		trial.regs.valid |= 1u << rule->cfa_register & ~walk->arch->preserved;
		end = walk_by_offsets(&trial, &deeper);
		if (end == GO_ON && walk_is_plausible(walk, trial.regs.pc)) {
			*walk = trial;
			walk->sp_is_loose = walk->arch->has_link_register;
			return GO_ON;
		}
	}
	return walk_by_frame_pointer(walk, end == STACK_END_COPY_CUT ? end : STACK_END_NO_RULE);
}

static enum stack_end walk_step(struct walk *walk, const struct rule *rule)
{
	walk->stack.missed = false;
	switch (rule->kind) {
	case RULE_OFFSETS:
		return rule->inferred ? walk_by_inference(walk, rule) : walk_by_offsets(walk, rule);
	case RULE_PROGRAM:
		return walk_by_program(walk, rule->program);
	case RULE_OUTERMOST:
		return STACK_END_COMPLETE;
	case RULE_SIGNAL:
		return walk_out_of_signal(walk);
	case RULE_UNREADABLE:
		return walk_by_frame_pointer(walk, STACK_END_NO_FILE);
	default:
		return walk_by_frame_pointer(walk, STACK_END_NO_RULE);
	}
}

/*
 * Generated code is taken to keep a frame pointer. CPython's trampolines do not: they move the
 * stack pointer by one word, call, and move it back.
 */
static enum stack_end walk_generated(struct walk *walk, const struct jit_place *place)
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
		return walk_step(walk, &rule);
	rule.cfa_offset += 8;
	if (arch->has_link_register || (!is_bare && !is_half_built))
		rule.kind = RULE_NONE;
	return walk_step(walk, &rule);
}

/* Each frame tells where the next one is, so the misses in the cache would come one by one. */
static void walk_read_ahead(struct walk *walk)
{
	uint64_t end = MIN(walk->stack.used + READ_AHEAD, walk->stack.size);

	for (walk->fetched = MAX(walk->fetched, walk->stack.used); walk->fetched < end;
	     walk->fetched += CACHE_LINE)
		__builtin_prefetch(walk->stack.bytes + walk->fetched);
}

/* Describes the frame that the walk is in, and leaves it. */
static enum stack_end walk_frame(struct walk *walk, struct frame *frame)
{
	uint64_t address = walk->regs.pc - !walk->interrupted;

	if (!walk->region->module) {
		struct jit_place place = jit_locate(walk->space->jit, address, walk->time);

		*frame = place.frame;
		return walk_generated(walk, &place);
	}
	*frame = (struct frame){ walk->region->module, address - walk->region->bias };

	const struct rule *rule = unwinder_rule(walk->unwinder, *frame, !walk->interrupted);

	frame->offset += rule->by_return && !walk->interrupted;
	return walk_step(walk, rule);
}

struct unwind_result unwinder_run(struct unwinder *unwinder, struct space *space,
				  const struct unwind_input *input)
{
	const struct architecture *arch = unwinder->arch;
	struct unwind_result result = { unwinder->frames, 0, STACK_END_UNSUPPORTED, 0 };
	struct walk walk = { .unwinder = unwinder,
			     .arch = arch,
			     .space = space,
			     .regs = *input->regs,
			     .time = input->time,
			     .interrupted = true };

	if (arch && !walk.regs.is_32bit && walk_knows(&walk, arch->sp)) {
		walk.stack = (struct stack_copy){ .bytes = input->stack,
						  .start = walk.regs.value[arch->sp],
						  .size = input->stack_size,
						  .gaps = input->gaps,
						  .gap_count = input->gap_count };
		result.end = GO_ON;
	}
	while (result.end == GO_ON) {
		uint64_t address = walk.regs.pc - !walk.interrupted;

		walk_read_ahead(&walk);
		if (!walk.region || address < walk.region->start || address >= walk.region->end)
			walk.region = space_find(space, address);
		if (!walk.region)
			result.end = STACK_END_NO_MAPPING;
		else if (result.count == STACK_MAX_FRAMES)
			result.end = STACK_END_TOO_DEEP;
		else
			result.end = walk_frame(&walk, &unwinder->frames[result.count++]);
	}
	if (!result.count)
		unwinder->frames[result.count++] = space_frame(space, input->regs->pc, input->time);
	if (result.end == STACK_END_COPY_CUT && input->stack_size && !input->gap_count &&
	    !space->symbols->options.offline)
		stack_pages_fill(&unwinder->pages, space->pid, walk.stack.start + walk.stack.size,
				 input->time);
	result.stack_used = walk.stack.used;
	return result;
}

struct unwind_result unwinder_follow(struct unwinder *unwinder, struct space *space,
				     const uint64_t *chain, size_t count, uint64_t time)
{
	struct unwind_result result = { unwinder->frames, 0, STACK_END_UNCHECKED, 0 };
	uint64_t mask = unwinder->arch ? unwinder->arch->code_mask : UINT64_MAX;

	for (size_t i = 0; i < MIN(count, STACK_MAX_FRAMES); i++) {
		struct frame frame = space_frame(space, (chain[i] & mask) - (i > 0), time);

		/* The kernel follows whatever the last frame pointer held. */
		if (i && frame.module == space->symbols->unknown)
			break;
		unwinder->frames[result.count++] = frame;
	}
	if (result.count == STACK_MAX_FRAMES)
		result.end = STACK_END_TOO_DEEP;
	return result;
}
