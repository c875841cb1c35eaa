// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/arch/arch.h"

#include "symbols/symbols.h"

const struct architecture *architecture_of(enum arch arch)
{
	if (arch == ARCH_X86_64)
		return &architecture_x86_64;
	return arch == ARCH_ARM64 ? &architecture_arm64 : NULL;
}

uint64_t regs_perf_mask(enum arch arch)
{
	return architecture_of(arch) ? architecture_of(arch)->perf_mask : 0;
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
	for (; arch && mask; mask &= mask - 1, next += 8) {
		int bit = __builtin_ctzll(mask);
		int number = bit < arch->perf_count ? arch->perf_numbers[bit] : -1;

		if (bit == arch->perf_pc)
			memcpy(&regs->pc, next, 8);
		if (number >= 0) {
			memcpy(&regs->value[number], next, 8);
			regs->valid |= 1u << number;
		}
	}
}
