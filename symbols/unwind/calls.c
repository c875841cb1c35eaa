// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind/calls.h"

#include "symbols/disasm/disassembly.h"
#include "symbols/elf/binary.h"

enum {
	DISPATCHER_MAX = 512, /* how far into a function a jump to another is looked for */
	ENTRY_SIZE = 16,      /* and how far into the other it may lead */
};

static uint64_t frame_key(struct frame frame)
{
	return map_mix(map_mix(0, frame.module->info.serial), frame.offset);
}

static enum call_kind call_read(struct binary *binary, uint64_t address, uint64_t *target)
{
	const struct architecture *arch = architecture_of(binary->layout.arch);
	uint8_t code[8];

	if (!arch || binary_read(binary, address - 8, code, 8) != 8)
		return CALL_UNKNOWN;
	*target = arch->call_target(code, address);
	if (*target && layout_find(&binary->layout, *target))
		return CALL_DIRECT;
	return binary_follows_call(binary, address) ? CALL_INDIRECT : CALL_NONE;
}

struct call_site calls_find(struct calls *calls, const struct space *space, uint64_t address)
{
	const struct region *region = space_find(space, address - 1);

	if (!region || !region->module)
		return (struct call_site){ .kind = region ? CALL_UNKNOWN : CALL_NONE };

	uint64_t offset = address - region->bias;
	uint64_t key = frame_key((struct frame){ region->module, offset });
	size_t slot = key % ARRAY_SIZE(calls->sites);

	if (calls->sites[slot].key != key) {
		calls->sites[slot].key = key;
		calls->sites[slot].kind =
			call_read(binary_of(region->module), offset, &calls->sites[slot].target);
	}
	return (struct call_site){ calls->sites[slot].kind,
				   { region->module, calls->sites[slot].target } };
}

static bool is_stub_of(const char *stub, const char *name)
{
	size_t length = stub && name ? strcspn(name, "@") : 0;

	return length && !strncmp(stub, name, length) && !strcmp(stub + length, "@plt");
}

static bool call_leads_to(struct frame target, struct frame callee)
{
	struct binary *binary = binary_of(target.module);
	const struct architecture *arch = architecture_of(binary->layout.arch);
	struct symbol from = binary_symbol(target.module, target.offset);
	struct symbol to = binary_symbol(callee.module, callee.offset);

	if (is_stub_of(from.name, to.name))
		return true;
	if (target.module != callee.module)
		return false;
	if (target.offset - to.start < to.size)
		return true;

	uint8_t bytes[4 * KIB];
	struct code_window code = { .bytes = bytes, .has_start = true };

	code.size = binary_read(binary, target.offset, bytes, sizeof(bytes));
	code.size = from.size ? MIN(code.size, from.start + from.size - target.offset)
			      : arch->measure(&code);
	if (!to.size)
		return callee.offset - target.offset < code.size;
	/* As in crypto libraries, whose entry point jumps to the version for this CPU. */
	for (struct instruction next; code.at < MIN(code.size, DISPATCHER_MAX);
	     code.at += next.size) {
		instruction_measure(binary->layout.arch, bytes + code.at, code.size - code.at,
				    target.offset + code.at, &next);
		if (next.flow == FLOW_JUMP && next.target - to.start < MIN(to.size, ENTRY_SIZE))
			return true;
	}
	return false;
}

bool calls_lead_to(struct calls *calls, struct call_site site, struct frame callee)
{
	if (site.kind != CALL_DIRECT || !binary_of(callee.module))
		return false;

	uint64_t key = map_mix(frame_key(site.target) + 1, frame_key(callee));
	size_t slot = key % ARRAY_SIZE(calls->links);

	if (calls->links[slot].key != key) {
		calls->links[slot].key = key;
		calls->links[slot].leads = call_leads_to(site.target, callee);
	}
	return calls->links[slot].leads;
}

bool frames_share_function(struct frame a, struct frame b)
{
	if (a.module != b.module)
		return false;
	/* The upper bits of a generated function's offsets tell it from the others. */
	if (!binary_of(a.module))
		return a.offset >> 48 == b.offset >> 48;

	struct symbol function = binary_symbol(a.module, a.offset);

	return b.offset - function.start < function.size;
}
