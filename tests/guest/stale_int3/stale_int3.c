// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Corrects a fault of QEMU's, in guests whose CPUs run side by side.
 *
 * QEMU drops its translations of some code just before a store changes that code. Another CPU can
 * translate the old bytes again in between, and that translation then stays. The kernel patches a
 * static branch through an int3, so it can go on hitting one that is no longer there, and die of
 * it.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/notifier.h>

#include <asm/text-patching.h>

static unsigned long corrected;
module_param(corrected, ulong, 0444);

/* A store that changes nothing. The kernel's write_cr0() would not let the protection go. */
static void translate_again(u8 *code)
{
	unsigned long cr0 = native_read_cr0();

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*code)
		     : "r"(cr0 & ~X86_CR0_WP), "r"(cr0)
		     : "memory", "cc");
}

static int on_trap(struct notifier_block *block, unsigned long kind, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *code;

	if (kind != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	code = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*code) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;
	translate_again(code);
	regs->ip = (unsigned long)code;
	corrected++;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}

module_init(stale_int3_init);
MODULE_DESCRIPTION("Makes QEMU translate patched code again");
MODULE_LICENSE("GPL");
