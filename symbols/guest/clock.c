// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tells whether a kernel still runs. A reset clears no memory, so the image and the VMCOREINFO of
 * an earlier boot can stay there for good. Its clock stops, though, and shows when.
 */
#include "symbols/guest/kernel.h"

/* Longer than a tick, and shorter than it takes to get from one kernel into the next. */
#define GRACE (100 * MSEC)

enum guest_pulse guest_kernel_read_clock(struct guest_kernel *kernel, bool was_behind)
{
	struct memory *memory = guest_kernel_memory(kernel);
	uint64_t now = clock_now(), before = kernel->clock, read_before = kernel->clock_read_at;
	struct vmcoreinfo info;

	guest_paging_flush(&kernel->paging);

	uint64_t clock = memory_u64(memory, kernel->variables.clock);
	bool is_there = vmcoreinfo_read(kernel->ram->memory, kernel->info.found_at, &info) &&
			info.hash == kernel->info.hash && clock >= before &&
			vmcoreinfo_is_release_at(&info, memory, vmcoreinfo_release_address(&info));

	if (!is_there)
		return kernel->ram->has_ended(kernel->ram) ? GUEST_ENDED : GUEST_REPLACED;
	kernel->clock = clock;
	kernel->clock_read_at = now;
	if (!read_before || clock == before) {
		if (!kernel->has_ticked)
			kernel->booted_at = now - clock;
		return GUEST_STILL;
	}
	/* It did run then, so the VM had been paused, which its clock leaves out. */
	if (was_behind)
		kernel->booted_at = read_before - before;
	/* No tick can lie in the future. */
	if ((int64_t)(kernel->booted_at - (now - clock)) > 0)
		kernel->booted_at = now - clock;
	kernel->has_ticked = true;
	return GUEST_TICKED;
}

bool guest_kernel_ran_at(const struct guest_kernel *kernel, uint64_t time)
{
	if (!kernel->has_ticked)
		return time <= kernel->clock_read_at;
	return time <= kernel->booted_at + kernel->clock + GRACE;
}
