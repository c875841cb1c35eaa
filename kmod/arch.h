/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Everything that depends on the architecture, but for KVM. All of it is safe in an NMI. */
#ifndef SAMPLETOP_ARCH_H
#define SAMPLETOP_ARCH_H

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#if defined(CONFIG_X86_64)

#define ST_NR_REGS 17

static inline void st_arch_save_regs(u64 *out, const struct pt_regs *regs)
{
	const u64 dwarf[ST_NR_REGS] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};

	memcpy(out, dwarf, sizeof(dwarf));
}

static inline bool st_arch_is_32_bit(struct pt_regs *regs)
{
	return !user_64bit_mode(regs);
}

/* An NMI can land in the entry code, before it has pushed all the user registers. */
static inline bool st_arch_user_regs_saved(const struct pt_regs *interrupted)
{
	unsigned long frame = (unsigned long)task_pt_regs(current);
	unsigned long sp = interrupted->sp;

	if (sp > frame && sp <= frame + sizeof(struct pt_regs))
		return false;
	/* Earlier still, it runs on the user's stack or on the entry stack. */
	return sp >= TASK_SIZE_MAX && sp - CPU_ENTRY_AREA_BASE >= P4D_SIZE;
}

static inline bool st_arch_read_user(void *to, unsigned long from, size_t size)
{
	return !copy_from_user_nmi(to, (const void __user *)from, size);
}

/* The ELF ABI has the thread pointer point to itself. Other uses of FS (Go's) do not. */
static inline unsigned long st_arch_thread_pointer(void)
{
	unsigned long base = current->thread.fsbase;
	unsigned long self;

	return base && st_arch_read_user(&self, base, sizeof(self)) && self == base ? base : 0;
}

static inline unsigned long st_arch_return_address(unsigned long saved)
{
	return saved;
}

#elif defined(CONFIG_ARM64)

#define ST_NR_REGS 33

static inline void st_arch_save_regs(u64 *out, const struct pt_regs *regs)
{
	memcpy(out, regs->regs, sizeof(regs->regs));
	out[31] = regs->sp;
	out[32] = regs->pc;
}

static inline bool st_arch_is_32_bit(struct pt_regs *regs)
{
	return compat_user_mode(regs);
}

/* The entry code masks pseudo-NMIs too. */
static inline bool st_arch_user_regs_saved(const struct pt_regs *interrupted)
{
	return true;
}

static inline bool st_arch_read_user(void *to, unsigned long from, size_t size)
{
	return !copy_from_user_nofault(to, (const void __user *)from, size);
}

static inline unsigned long st_arch_thread_pointer(void)
{
	return read_sysreg(tpidr_el0);
}

/* Strips the pointer authentication code. */
static inline unsigned long st_arch_return_address(unsigned long saved)
{
	return saved & (TASK_SIZE_64 - 1);
}

#else
#error "sampletop supports x86-64 and arm64"
#endif

#endif
