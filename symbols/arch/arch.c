// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/arch/arch.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "symbols/symbols.h"

const struct architecture *architecture_of(enum arch arch)
{
	if (arch == ARCH_X86_64)
		return &architecture_x86_64;
	return arch == ARCH_ARM64 ? &architecture_arm64 : NULL;
}

/* The kernel refuses a register that the CPU lacks, and before Linux 5.19 it refuses SVE's VG. */
static bool perf_takes_register(unsigned number)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = PERF_SAMPLE_REGS_USER,
					.disabled = 1,
					.exclude_kernel = 1,
					.sample_regs_user = (uint64_t)1 << number };
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0;
}

uint64_t regs_perf_mask(enum arch arch_id)
{
	const struct architecture *arch = architecture_of(arch_id);

	if (!arch)
		return 0;
	if (arch_id == ARCH_HOST && arch->perf_vg && perf_takes_register(arch->perf_vg))
		return arch->perf_mask | (uint64_t)1 << arch->perf_vg;
	return arch->perf_mask;
}

uint64_t regs_perf_sp(enum arch arch_id, uint64_t mask, const void *values)
{
	const struct architecture *arch = architecture_of(arch_id);
	uint64_t bit = arch ? (uint64_t)1 << arch->perf_sp : 0, sp = 0;

	if (mask & bit)
		memcpy(&sp,
		       (const char *)values + sizeof(sp) * __builtin_popcountll(mask & (bit - 1)),
		       sizeof(sp));
	return sp;
}

void regs_from_perf(struct regs *regs, enum arch arch_id, uint64_t mask, const void *values,
		    bool is_32bit)
{
	const struct architecture *arch =
		architecture_of(arch_id == ARCH_I386 ? ARCH_X86_64 : arch_id);
	const uint8_t *next = values;

	regs->pc = 0;
	regs->valid = 0;
	regs->is_32bit = is_32bit;
	regs->vector_granules = 0;
	for (; arch && mask; mask &= mask - 1, next += 8) {
		int bit = __builtin_ctzll(mask);
		int number = bit < arch->perf_count ? arch->perf_numbers[bit] : -1;

		if (bit == arch->perf_pc)
			memcpy(&regs->pc, next, 8);
		if (bit && bit == arch->perf_vg)
			regs->vector_granules = *next;
		if (number >= 0) {
			memcpy(&regs->value[number], next, 8);
			regs->valid |= 1u << number;
		}
	}
}
