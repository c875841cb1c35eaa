// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/probe/sites.h"

#include "symbols/disasm/disassembly.h"
#include "symbols/disasm/x86_encoding.h"
#include "symbols/unwind/cfi.h"

#define FUNCTION_MAX (16 * MIB)
#define SCAN_BLOCK MIB

enum {
	FOLLOWED_MAX = 8, /* functions that tail calls lead to */
	SPOT_BYTES = 128
};

struct range {
	uint64_t start, end;
};

struct jump {
	uint64_t from, to; /* `to` is 0 if it is indirect */
};

/* The instructions of some functions, with their cold parts. */
struct code {
	struct probe_file *file;
	struct cfi *cfi;
	VEC(struct range) ranges;
	struct map starts; /* of instructions */
	VEC(uint64_t) returns;
	VEC(struct jump) jumps;
	bool is_doubtful; /* it may hold data, or its end is not known */
};

static void code_deinit(struct code *code)
{
	cfi_close(code->cfi);
	vec_free(&code->ranges);
	map_deinit(&code->starts);
	vec_free(&code->returns);
	vec_free(&code->jumps);
}

static struct cfi *code_cfi(struct code *code)
{
	return code->cfi = code->cfi ?: cfi_open(code->file->fd, CFI_EH_FRAME);
}

static bool code_holds(const struct code *code, uint64_t address)
{
	vec_for_each(range, &code->ranges)
		if (address >= range->start && address < range->end)
			return true;
	return false;
}

/* The function or part that holds the address; or an empty range. */
static struct range code_find_range(struct code *code, uint64_t address)
{
	const struct symtab_entry *entry = symtab_find(&code->file->names, address);
	uint64_t start = 0, size = 0;

	if (entry && !entry->open_ended)
		return (struct range){ entry->start, entry->start + entry->size };
	cfi_find_range(code_cfi(code), address, &start, &size);
	return (struct range){ start, start + size };
}

static void code_read_range(struct code *code, struct range range)
{
	size_t size = MIN(range.end - range.start, FUNCTION_MAX);
	AUTO_FREE uint8_t *bytes = mem_alloc(size + 1, 1);
	struct instruction instruction;

	size = probe_file_read(code->file, range.start, bytes, size);
	code->is_doubtful |= !size || size != range.end - range.start;
	vec_push(&code->ranges, range);
	for (size_t at = 0; at < size; at += instruction.size) {
		uint64_t address = range.start + at;

		code->is_doubtful |= !instruction_measure(ARCH_HOST, bytes + at, size - at, address,
							  &instruction);
		map_put(&code->starts, address, 1);
		if (instruction.is_return)
			vec_push(&code->returns, address);
		else if (instruction.flow == FLOW_JUMP)
			vec_push(&code->jumps, (struct jump){ address, instruction.target });
	}
}

static void code_add_function(struct code *code, uint64_t address)
{
	struct range range = code_find_range(code, address);

	if (code_holds(code, address))
		return;
	code_read_range(code, range);
	map_for_each(part, &code->file->names.parts)
		if (part->value == range.start)
			code_read_range(code, code_find_range(code, part->key));
}

static void code_init(struct code *code, const struct probe_function *function)
{
	*code = (struct code){ .file = function->file };
	probe_file_load(function->file);
	vec_for_each(entry, &function->entries)
		code_add_function(code, entry->address);
}

static bool code_is_certain(const struct code *code)
{
	vec_for_each(jump, &code->jumps)
		if (code_holds(code, jump->to) && !map_get(&code->starts, jump->to))
			return false;
	return !code->is_doubtful;
}

/* An indirect jump while the function's frame stands is a switch statement's. */
static bool code_is_left_by(struct code *code, const struct jump *jump)
{
	const struct architecture *arch = architecture_of(ARCH_HOST);
	struct rule rule;

	if (jump->to)
		return !code_holds(code, jump->to);
	if (code->file->is_go)
		return false;
	return !cfi_find_rule(code_cfi(code), arch, jump->from, &rule) ||
	       (rule.kind == RULE_OFFSETS && rule.cfa_register == arch->sp &&
		rule.cfa_offset == arch->at_entry.cfa_offset);
}

/*
 * Linux refuses uprobes on locked instructions, and some versions take VEX and EVEX ones for
 * branches. None of these moves the stack pointer, so the next instruction serves as well.
 */
static struct probe_spot x86_spot(const uint8_t *bytes, size_t size, uint64_t address)
{
	struct x86_encoding encoding = { 0 };
	size_t at = 0;

	while (at < size && x86_encoding_read(&encoding, bytes + at, size - at) &&
	       (bytes[at] == 0xf0 ||
		(encoding.scheme >= X86_VEX && !x86_encoding_is_apx(&encoding))))
		at += encoding.size;
	return (struct probe_spot){ address + at };
}

static struct probe_spot spot_at(const struct probe_file *file, uint64_t address)
{
	uint8_t bytes[SPOT_BYTES] = { 0 };
	size_t size = probe_file_read(file, address, bytes, sizeof(bytes));

	return file->layout.arch == ARCH_X86_64 ? x86_spot(bytes, size, address)
						: (struct probe_spot){ address };
}

static bool spots_have(const struct probe_spots *spots, uint64_t address)
{
	vec_for_each(spot, spots)
		if (spot->address == address)
			return true;
	return false;
}

static void spots_add(struct probe_spots *spots, struct probe_spot spot)
{
	if (!spots_have(spots, spot.address))
		vec_push(spots, spot);
}

static void sites_add_returns(struct probe_sites *sites, const struct code *code)
{
	vec_for_each(address, &code->returns)
		if (!spots_have(&sites->of[SITE_EMPTY], *address))
			spots_add(&sites->of[SITE_RETURN], spot_at(code->file, *address));
}

static void sites_add_entry(struct probe_sites *sites, const struct code *code,
			    const struct probe_entry *entry, bool is_certain)
{
	struct probe_spot spot = spot_at(code->file, entry->address);
	enum probe_site site = entry->is_split ? SITE_SPLIT_ENTRY : SITE_ENTRY;

	vec_for_each(address, &code->returns)
		if (*address == spot.address)
			site = SITE_EMPTY;
	spots_add(&sites->of[site], spot);
	vec_for_each(jump, &code->jumps)
		if (is_certain && jump->to >= entry->address && jump->to <= spot.address &&
		    jump->from != spot.address)
			spots_add(&sites->of[SITE_LOOP], spot_at(code->file, jump->from));
}

void probe_sites_find(struct probe_sites *sites, const struct probe_function *function)
{
	CLEANUP(code_deinit) struct code code;

	code_init(&code, function);

	bool is_certain = code_is_certain(&code);

	*sites = (struct probe_sites){ .has_tail_calls = !is_certain };
	vec_for_each(entry, &function->entries)
		sites_add_entry(sites, &code, entry, is_certain);
	vec_for_each(jump, &code.jumps)
		sites->has_tail_calls = sites->has_tail_calls || code_is_left_by(&code, jump);
	if (is_certain)
		sites_add_returns(sites, &code);
	sites->has_other_returns = sites->has_tail_calls;
}

void probe_sites_follow_tail_calls(struct probe_sites *sites, const struct probe_function *function)
{
	CLEANUP(code_deinit) struct code code;
	unsigned followed = 0;

	code_init(&code, function);
	for (size_t i = 0; i < code.jumps.count; i++) {
		struct jump jump = code.jumps.at[i];

		if (!code_is_left_by(&code, &jump))
			continue;
		if (!jump.to || ++followed > FOLLOWED_MAX ||
		    !symtab_find(&code.file->names, jump.to))
			return;
		code_add_function(&code, jump.to);
	}
	if (!code_is_certain(&code))
		return;
	sites_add_returns(sites, &code);
	sites->has_other_returns = false;
}

/* The bytes of a call may also occur inside another instruction. */
static bool is_instruction(struct code *caller, uint64_t address)
{
	if (!code_holds(caller, address)) {
		caller->ranges.count = caller->jumps.count = caller->returns.count = 0;
		caller->is_doubtful = false;
		map_deinit(&caller->starts);
		code_read_range(caller, code_find_range(caller, address));
	}
	return map_get(&caller->starts, address) && code_is_certain(caller);
}

/* `bytes` has the 8 bytes before `start` too, as call_target() wants them. */
static void callers_scan(struct probe_spots *callers, const struct probe_function *function,
			 struct code *caller, const uint8_t *bytes, struct range block)
{
	const struct architecture *arch = architecture_of(ARCH_HOST);
	bool is_x86 = function->file->layout.arch == ARCH_X86_64;
	size_t call_size = is_x86 ? 5 : 4;

	for (uint64_t after = block.start; after < block.end; after++) {
		const uint8_t *before = bytes + (after - block.start);

		if ((is_x86 ? before[3] == 0xe8 : after % 4 == 0) &&
		    probe_function_has(function, arch->call_target(before, after)) &&
		    is_instruction(caller, after - call_size) && code_holds(caller, after))
			spots_add(callers, spot_at(function->file, after));
	}
}

void probe_sites_add_callers(struct probe_sites *sites, const struct probe_function *function,
			     size_t most)
{
	struct probe_spots *callers = &sites->of[SITE_CALLER];
	CLEANUP(code_deinit) struct code caller = { .file = function->file };
	AUTO_FREE uint8_t *bytes = mem_alloc(SCAN_BLOCK + 8, 1);

	probe_file_load(function->file);
	vec_for_each(segment, &function->file->layout.segments) {
		for (uint64_t at = 0; segment->executable && callers->count <= most;
		     at += SCAN_BLOCK) {
			uint64_t start = segment->address + at;
			size_t size = at < segment->size ? probe_file_read(function->file, start,
									   bytes, SCAN_BLOCK + 8)
							 : 0;

			if (size <= 8)
				break;
			callers_scan(callers, function, &caller, bytes,
				     (struct range){ start + 8, start + size });
		}
	}
	if (callers->count > most)
		callers->count = 0;
}

bool probe_spot_after_call(const struct probe_file *file, uint64_t address, struct probe_spot *spot)
{
	uint8_t before[8];

	*spot = spot_at(file, address);
	return probe_file_read(file, address - 8, before, 8) == 8 &&
	       architecture_of(ARCH_HOST)->ends_with_call(before);
}

void probe_sites_deinit(struct probe_sites *sites)
{
	for (size_t site = 0; site < SITE_KINDS; site++)
		vec_free(&sites->of[site]);
}
