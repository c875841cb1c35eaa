// SPDX-License-Identifier: GPL-2.0-or-later
/* The input damages the memory of a small guest, and is also a vCPU's registers and stack. */
#include <unistd.h>

#include "base/cursor.h"
#include "symbols/guest/search.h"
#include "tests/unit/fake_guest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct fake_guest guest;

static void boot(unsigned choice)
{
	static char *host;

	host = host ? host : fake_map_memory(16 * MIB);
	madvise(host, 16 * MIB, MADV_DONTNEED);
	guest = (struct fake_guest){ .regions = { { 0, 8 * MIB, host },
						  { 4 * GIB, 8 * MIB, host + 8 * MIB } },
				     .version = (choice & 7) % FAKE_VERSIONS,
				     .image = 2 * MIB,
				     .heap = 4 * GIB,
				     .five_levels = choice & 8,
				     .has_frame_pointers = choice & 16 };
	fake_boot(&guest);
	fake_load_module(&guest, "driver");
	fake_load_program(&guest, FAKE_MODULES + MIB);
	fake_add_task(&guest, fake_add_task(&guest, 0, 1, "init", false), 2, "thread", false);
}

/* Any number, or an address in one of the guest's areas. */
static uint64_t take_value(struct cursor *input)
{
	const uint64_t bases[] = { 0,
				   guest.text,
				   guest.direct_map + guest.heap,
				   FAKE_MODULES,
				   FAKE_STACKS,
				   guest.image | 1,
				   guest.heap | 1 };
	size_t kind = cursor_u8(input) % 8;

	return kind < ARRAY_SIZE(bases) ? bases[kind] + cursor_u16(input) : cursor_u64(input);
}

/* Most of the memory is zeros, so a change goes to the next bytes that are not. */
static void damage(struct cursor *input)
{
	for (unsigned count = cursor_u8(input) % 32; count--;) {
		unsigned how = cursor_u8(input);
		uint64_t start = how & 1 ? guest.text : guest.direct_map + guest.heap;
		size_t size = (how & 1 ? guest.image_used : guest.heap_used) - start;
		size_t at = cursor_u16(input) % size, width = (size_t)1 << (how >> 1 & 3);
		char *bytes = fake_at(&guest, start);
		uint64_t value = take_value(input);

		while (how & 8 && at < size && !bytes[at])
			at++;
		memcpy(bytes + (at & -width), &value, width);
	}
}

static struct guest_ram *open_ram(bool of_vmm)
{
	struct error err;

	if (!of_vmm)
		return guest_ram_of_vcpu(&guest.frames, guest.root, guest.five_levels, &err);

	struct guest_ram *ram = guest_ram_of_vmm((uint32_t)getpid(), &err);
	uint64_t start = (uintptr_t)guest.regions[0].host;

	ram->extents.count = 0;
	vec_push(&ram->extents, (struct guest_extent){ start, start + 16 * MIB });
	return ram;
}

static void sample(struct guest_kernel *kernel, struct cursor *input)
{
	uint64_t words[64], ip = take_value(input);
	struct raw_guest state = { .valid = ~(uint32_t)cursor_u16(input),
				   .pieces = { { FAKE_STACKS, sizeof(words) / 2 },
					       { take_value(input),
						 sizeof(words) / 2 + cursor_u8(input) / 255 } },
				   .piece_count = 2,
				   .stack_size = sizeof(words),
				   .stack = words };
	struct guest_process process;
	struct guest_stack stack;

	state.registers[GUEST_SP] = FAKE_STACKS + cursor_u8(input);
	state.registers[GUEST_BP] = take_value(input);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = input->left ? take_value(input)
				       : fake_function(&guest, i % FAKE_FUNCTIONS) + 1;
	guest_modules_update(kernel, FAKE_MODULES, 0);
	guest_modules_update(kernel, FAKE_MODULES + MIB, UINT64_MAX);
	guest_unwind(kernel, &state, ip | GUEST_IMAGE_AREA, 0, &stack);
	for (size_t i = 0; i < stack.count; i++) {
		const struct guest_code *code = guest_kernel_find_code(kernel, stack.addresses[i]);
		const struct symtab_entry *entry =
			code ? symtab_find(&code->names, stack.addresses[i]) : NULL;

		if (entry && strlen(symtab_name(&code->names, entry)) > 512)
			abort();
	}
	guest_tasks_find_by_stack(kernel, stack.outer_sp, 0, &process);
	guest_tasks_find_by_table(kernel, take_value(input), 0, &process);
	guest_kernel_read_clock(kernel, false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	unsigned choice = cursor_u8(&input);

	boot(choice);
	damage(&input);

	struct guest_ram *ram = open_ram(choice & 32);
	struct guest_search_request request = { .is_quick = true, .wants_stacks = true };
	struct guest_kernel *kernel = ram ? guest_search_run(ram, &request).kernel : NULL;

	if (kernel)
		sample(kernel, &input);
	guest_kernel_release(kernel);
	return 0;
}
