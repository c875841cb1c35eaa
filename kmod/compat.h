/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every difference between kernel versions, from 6.1 on. */
#ifndef SAMPLETOP_COMPAT_H
#define SAMPLETOP_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "sampletop needs Linux 6.1 or later"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
static inline void st_vm_flags_mod(struct vm_area_struct *vma, unsigned long set,
				   unsigned long clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#else
#define st_vm_flags_mod vm_flags_mod
#endif

/* Threads of a process that never run its code. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 4, 0)
#define ST_PF_WORKER PF_IO_WORKER
#else
#define ST_PF_WORKER PF_USER_WORKER
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void st_hrtimer_setup(struct hrtimer *timer,
				    enum hrtimer_restart (*function)(struct hrtimer *),
				    clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#else
#define st_hrtimer_setup hrtimer_setup
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define ST_CLONE_FLAGS unsigned long
#define ST_KVM_EXPORTS 1
#else
#define ST_CLONE_FLAGS u64
#define ST_KVM_EXPORTS 0 /* KVM keeps its functions for its own modules */
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 1, 0)
#define ST_HRTIMER_NOW ktime_t *
#else
#define ST_HRTIMER_NOW ktime_t
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 2, 0)
#define ST_KVM_HAS_RIP(vcpu) ((vcpu)->arch.regs_avail & BIT(VCPU_REGS_RIP))
#define ST_KVM_RIP(vcpu) ((vcpu)->arch.regs[VCPU_REGS_RIP])
#else
#define ST_KVM_HAS_RIP(vcpu) test_bit(VCPU_REG_RIP, (vcpu)->arch.regs_avail)
#define ST_KVM_RIP(vcpu) ((vcpu)->arch.rip)
#endif

#endif
