/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Everything that depends on the architecture, but for KVM. All of it is safe in an NMI. */
#ifndef SAMPLETOP_ARCH_H
#define SAMPLETOP_ARCH_H

#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#if defined(CONFIG_X86_64)

#include <asm/unwind.h>

#define ST_MAX_REGS 17
#define ST_RED_ZONE 128
#define ST_SIGNAL_SP_WORD 18 /* in a signal frame, from uc_stack to the saved stack pointer */

/* Returns how many it wrote. */
static inline unsigned int st_arch_save_regs(u64 *out, const struct pt_regs *regs, bool extras)
{
	const u64 dwarf[ST_MAX_REGS] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};

	memcpy(out, dwarf, sizeof(dwarf));
	return ST_MAX_REGS;
}

/* A precise event's handler gets registers with the event's address. The NMI's are on the stack. */
static inline struct pt_regs *st_arch_interrupt_regs(struct pt_regs *precise)
{
	struct unwind_state state;

	if (!in_nmi())
		return precise;
	for (unwind_start(&state, current, NULL, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		bool partial = false;
		struct pt_regs *regs = unwind_get_entry_regs(&state, &partial);

		if (regs)
			return partial ? precise : regs;
	}
	return precise;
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

#define ST_MAX_REGS 34
#define ST_RED_ZONE 0
#define ST_SIGNAL_SP_WORD 52

static inline unsigned int st_arch_save_regs(u64 *out, const struct pt_regs *regs, bool extras)
{
	unsigned int count = ARRAY_SIZE(regs->regs);

	memcpy(out, regs->regs, sizeof(regs->regs));
	out[count++] = regs->sp;
	if (extras)
		out[count++] = current->thread.vl[ARM64_VEC_SVE] / 8;
	out[count++] = regs->pc;
	return count;
}

static inline struct pt_regs *st_arch_interrupt_regs(struct pt_regs *precise)
{
	return precise;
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
