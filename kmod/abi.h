/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface of /dev/sampletop, shared by the module and by user space. sampletop(4) is its
 * manual.
 *
 * A command's number carries the size of its argument. Structures only grow at the end: the module
 * reads a shorter one as if padded with zeros, and takes a longer one if the excess is zero.
 */
#ifndef SAMPLETOP_ABI_H
#define SAMPLETOP_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define SAMPLETOP_DEVICE "/dev/sampletop"
#define SAMPLETOP_ABI_VERSION 1

#define SAMPLETOP_MAX_COUNTERS 8
#define SAMPLETOP_NONE 0xffffffffU /* a pid or a vCPU that is not known */

enum sampletop_state {
	SAMPLETOP_NEW,
	SAMPLETOP_CONFIGURED,
	SAMPLETOP_RUNNING,
	SAMPLETOP_PAUSED,
	SAMPLETOP_STOPPED,
};

/* Commands */

enum sampletop_feature {
	SAMPLETOP_HAS_KERNEL_ADDRESSES = 1 << 0, /* this opener may see them */
	SAMPLETOP_HAS_CGROUPS = 1 << 1,
	SAMPLETOP_HAS_EVENTS = 1 << 2,
	SAMPLETOP_HAS_SWITCHES = 1 << 3,
	SAMPLETOP_HAS_GUESTS = 1 << 4,
	SAMPLETOP_HAS_GUEST_ADDRESSES = 1 << 5, /* in every guest sample, on any CPU model */
	SAMPLETOP_HAS_STACK_EXTRAS = 1 << 6,
	SAMPLETOP_HAS_PRECISE = 1 << 7,
	SAMPLETOP_HAS_LISTS = 1 << 8,
	SAMPLETOP_HAS_WAKEUPS = 1 << 9,
	SAMPLETOP_HAS_GUEST_STATE = 1 << 10,
	SAMPLETOP_KVM_WITHHOLDS = 1 << 11, /* this kernel keeps what GUEST_STATE needs to KVM */
};

struct sampletop_info {
	__u32 abi_version;
	__u32 features;
	__u32 min_rate; /* Hz */
	__u32 max_rate;
	__u32 min_ring_bytes;
	__u32 max_ring_bytes;
	__u32 max_stack_bytes;
	__u32 max_tasks;
};

enum sampletop_target {
	SAMPLETOP_TARGET_ALL,
	SAMPLETOP_TARGET_CGROUP, /* cgroup_fd and the cgroups below it */
	SAMPLETOP_TARGET_TASKS,	 /* those of ADD_TASK and their descendants */
};

enum sampletop_user_stack {
	SAMPLETOP_STACK_NONE,
	SAMPLETOP_STACK_BYTES,
	SAMPLETOP_STACK_CHAIN, /* return addresses, by frame pointers */
};

enum sampletop_config_flag {
	SAMPLETOP_ON_OVERFLOW = 1 << 0, /* tick when `event` overflows, not on the timer */
	SAMPLETOP_SWITCHES = 1 << 1,
	SAMPLETOP_KERNEL_CHAIN = 1 << 2, /* without it, only the interrupted address */
	SAMPLETOP_IDLE = 1 << 3,	 /* sample the idle loop too */
	SAMPLETOP_EXCLUDE_USER = 1 << 4,
	SAMPLETOP_EXCLUDE_KERNEL = 1 << 5,
	/* Add the red zone, the stack that an alternate signal stack left, and arm64's VG. */
	SAMPLETOP_STACK_EXTRAS = 1 << 6,
	SAMPLETOP_WAKEUPS = 1 << 7,
	/* A sample in a guest has the guest's state, in place of the VMM's registers and stack. */
	SAMPLETOP_GUEST_STATE = 1 << 8,
};

enum sampletop_event_flag {
	SAMPLETOP_EVENT_EXCLUDE_USER = 1 << 0,
	SAMPLETOP_EVENT_EXCLUDE_KERNEL = 1 << 1,
	SAMPLETOP_EVENT_EXCLUDE_HOST = 1 << 2,
	SAMPLETOP_EVENT_EXCLUDE_GUEST = 1 << 3,
	SAMPLETOP_EVENT_PRECISE = 1 << 4, /* the highest precise_ip that the PMU accepts */
};

/* An event of the CPU's PMU or a software event, numbered as in perf_event_attr. */
struct sampletop_event {
	__u32 type;
	__u32 flags;
	__u64 config;
	__u64 config1;
	__u64 config2;
};

struct sampletop_config {
	__u32 flags;
	__u32 target;
	__u64 period; /* nanoseconds or events; give either this or the rate */
	__u32 rate;   /* Hz */
	__u32 user_stack;
	__u32 stack_bytes;     /* the most that one record holds; 0: 256 KiB */
	__u32 budget_permille; /* the share of a CPU that ticks may take; 0: 250 */
	__u64 cpus;	       /* the address of a bit mask; 0: every CPU */
	__u32 cpus_bytes;
	__u32 cgroup_fd;
	__u32 max_tasks; /* followed at once; 0: 32768 */
	__u32 nr_counters;
	struct sampletop_event event;
	struct sampletop_event counters[SAMPLETOP_MAX_COUNTERS];
	__u64 reserved[2];
};

/*
 * ADD_RING returns a descriptor to map, with MAP_SHARED, in two parts:
 *
 *   offset 0       one page, writable    struct sampletop_ring_reader
 *   offset 1 page  one page, read-only   struct sampletop_ring_writer
 *                  2 * bytes, read-only  the records, mapped twice so that none wraps
 */
struct sampletop_ring {
	__u32 cpu;
	__u32 bytes;	 /* a power of two */
	__u32 watermark; /* unread bytes that wake poll; 0: a quarter of the ring */
	__u32 reserved;
};

/* Positions count bytes and never wrap. Load the other side's with acquire, store with release. */
struct sampletop_ring_reader {
	__u64 tail;
};

struct sampletop_ring_writer {
	__u64 head;
};

enum sampletop_task_flag {
	SAMPLETOP_TASK_PROCESS = 1 << 0, /* every thread of the process */
	SAMPLETOP_TASK_ON_EXEC = 1 << 1, /* not until its next exec */
};

struct sampletop_task {
	__u32 pid;
	__u32 flags;
};

#define SAMPLETOP_MAX_LISTS 4
#define SAMPLETOP_MAX_NODE_BYTES 512
#define SAMPLETOP_NO_NEXT 0xffffU

/* A linked list in a thread's memory. A pointer's low three bits are ignored. */
struct sampletop_list {
	__u64 address; /* of the first node, before the hops; 0: no list */
	__u16 hops[2]; /* each goes on to where the pointer at this offset leads */
	__u16 nr_hops;
	__u16 size;	 /* the bytes to copy of each node; a multiple of 8 */
	__u16 next;	 /* the offset of the pointer to the next node, or NO_NEXT */
	__u16 side;	 /* the offset of a pointer to an object that is copied too */
	__u16 side_size; /* a multiple of 8, or 0 */
	__u16 reserved;
};

/* What to copy after the stack in each of a thread's records. */
struct sampletop_lists {
	__u32 tid;
	__u32 reserved;
	struct sampletop_list lists[SAMPLETOP_MAX_LISTS];
};

/* Where a guest's kernel keeps its current task. */
struct sampletop_guest_layout {
	__u64 serial;	    /* the caller's, and not 0; samples repeat it */
	__u64 root;	    /* the guest-physical address of the kernel's top page table */
	__u64 current_task; /* added to the per-CPU base, the address of a pointer to the task */
	__u32 pid;	    /* of the VMM */
	__u32 group_leader; /* this and the rest are offsets in a task */
	__u32 tgid;
	__u32 comm;
};

enum sampletop_notice {
	SAMPLETOP_OUT_OF_MEMORY = 1 << 0, /* the context paused itself; RESUME clears this */
};

struct sampletop_status {
	__u32 state;
	__u32 notices;
	__u64 ring_bytes;   /* the sizes of the rings, summed */
	__u64 tasks;	    /* followed now */
	__u64 tasks_missed; /* born while max_tasks were followed */
};

enum sampletop_loss {
	SAMPLETOP_LOST_RING_FULL,
	SAMPLETOP_LOST_NO_RING,
	SAMPLETOP_LOST_BAD_TAIL,     /* the reader's position is outside the unread records */
	SAMPLETOP_LOST_NESTED,	     /* an NMI came while this CPU was writing a record */
	SAMPLETOP_LOST_NO_MEMORY,    /* between running out of memory and the pause */
	SAMPLETOP_LOST_NO_INTERRUPT, /* the PMU counted a period and did not interrupt */
	SAMPLETOP_LOSS_CAUSES = 8,   /* with room for more */
};

/* taken = delivered + the sum of lost, at every reading. */
struct sampletop_account {
	__u64 taken;
	__u64 delivered;
	__u64 lost[SAMPLETOP_LOSS_CAUSES];
	__u64 calls; /* of the handler, for tasks outside the target too */
	__u64 total_ns;
	__u64 min_ns;
	__u64 max_ns;
};

struct sampletop_cpu_stats {
	__u32 cpu;	/* in */
	__u32 slowdown; /* the rate is now divided by this */
	struct sampletop_account ticks;
	struct sampletop_account switches;
	__u64 bytes;	      /* written to the ring */
	__u64 stacks_cut;     /* delivered, but the ring had no room for the whole stack */
	__u64 throttles;      /* times that the rate was lowered */
	__u64 overrun_ns;     /* periods that passed untaken because the timer came late */
	__u64 event_failures; /* times that the events could not be set up after hotplug */
	struct sampletop_account wakeups;
};

#define SAMPLETOP_IOC_TYPE 0xb9
#define SAMPLETOP_IOC_INFO _IOR(SAMPLETOP_IOC_TYPE, 0, struct sampletop_info)
#define SAMPLETOP_IOC_CONFIGURE _IOW(SAMPLETOP_IOC_TYPE, 1, struct sampletop_config)
#define SAMPLETOP_IOC_ADD_RING _IOW(SAMPLETOP_IOC_TYPE, 2, struct sampletop_ring)
#define SAMPLETOP_IOC_ADD_TASK _IOW(SAMPLETOP_IOC_TYPE, 3, struct sampletop_task)
#define SAMPLETOP_IOC_START _IO(SAMPLETOP_IOC_TYPE, 4)
#define SAMPLETOP_IOC_PAUSE _IO(SAMPLETOP_IOC_TYPE, 5)
#define SAMPLETOP_IOC_RESUME _IO(SAMPLETOP_IOC_TYPE, 6)
#define SAMPLETOP_IOC_STOP _IO(SAMPLETOP_IOC_TYPE, 7)
#define SAMPLETOP_IOC_STATUS _IOR(SAMPLETOP_IOC_TYPE, 8, struct sampletop_status)
#define SAMPLETOP_IOC_CPU_STATS _IOWR(SAMPLETOP_IOC_TYPE, 9, struct sampletop_cpu_stats)
#define SAMPLETOP_IOC_SET_LISTS _IOW(SAMPLETOP_IOC_TYPE, 10, struct sampletop_lists)
#define SAMPLETOP_IOC_SET_GUEST _IOW(SAMPLETOP_IOC_TYPE, 11, struct sampletop_guest_layout)

/* Records. Skip those of unknown type. */

enum sampletop_record_type {
	SAMPLETOP_RECORD_SAMPLE = 1, /* struct sampletop_sample */
	SAMPLETOP_RECORD_SWITCH_OUT, /* struct sampletop_sample */
	SAMPLETOP_RECORD_SWITCH_IN,  /* struct sampletop_sample, with nothing after it */
	SAMPLETOP_RECORD_LOST,
	SAMPLETOP_RECORD_THROTTLE,
	SAMPLETOP_RECORD_WAKEUP, /* struct sampletop_sample, of the waker */
};

struct sampletop_record {
	__u32 size; /* with this header; a multiple of 8 */
	__u16 type;
	__u16 cpu;
	__u64 time; /* CLOCK_MONOTONIC, nanoseconds */
};

enum sampletop_mode {
	SAMPLETOP_MODE_USER,
	SAMPLETOP_MODE_KERNEL,
	SAMPLETOP_MODE_INTERRUPT,
	SAMPLETOP_MODE_GUEST,
};

enum sampletop_task_state {
	SAMPLETOP_TASK_RUNNABLE,
	SAMPLETOP_TASK_SLEEPING,
	SAMPLETOP_TASK_UNINTERRUPTIBLE,
	SAMPLETOP_TASK_IO_WAIT,
	SAMPLETOP_TASK_STOPPED,
	SAMPLETOP_TASK_DEAD,
};

/* Why the stack bytes, or the frame-pointer chain, end where they do. */
enum sampletop_stack_end {
	SAMPLETOP_END_NONE, /* not asked for, or the task has no user stack */
	SAMPLETOP_END_TOP,
	SAMPLETOP_END_LIMIT,
	SAMPLETOP_END_UNREADABLE, /* an absent page with no top known, or a bad frame pointer */
	SAMPLETOP_END_RING_FULL,
};

enum sampletop_sample_flag {
	SAMPLETOP_SAMPLE_32_BIT = 1 << 0,
	SAMPLETOP_SAMPLE_KERNEL_WITHHELD = 1 << 1,
	SAMPLETOP_SAMPLE_KERNEL_CUT = 1 << 2,
	SAMPLETOP_SAMPLE_GUEST_ADDRESS = 1 << 3,   /* guest_address is valid */
	SAMPLETOP_SAMPLE_PRECISE_ADDRESS = 1 << 4, /* precise_address is valid */
	SAMPLETOP_SAMPLE_TIMER = 1 << 5,	   /* a wake-up in MODE_INTERRUPT is a timer's */
	SAMPLETOP_SAMPLE_OUTSIDE = 1 << 6,	   /* the waker is not in the target */
};

/*
 * Followed by, in this order:
 *
 *   __u64 counters[nr_counters]  the task's counts on this CPU since its last sample
 *   __u64 kernel[nr_kernel]      leaf first
 *   __u64 regs[nr_regs]          user registers by DWARF number, the program counter last
 *   __u64 user[nr_user]          return addresses, innermost first
 *   struct sampletop_run         each with its bytes, to the end of the record
 */
struct sampletop_sample {
	struct sampletop_record header;
	__u64 weight; /* the nanoseconds or events that a sample stands for */
	union {
		__u64 guest_address;
		__u64 precise_address; /* the registers and stacks are the later interrupt's */
		__u64 woken_tid;
	};
	__u32 pid; /* in the opener's namespace; 0 if it is not visible there */
	__u32 tid;
	__u32 inner_pid; /* in the task's own namespace */
	__u32 inner_tid;
	__u32 vcpu;
	__u32 nr_user;
	__u8 nr_kernel;
	__u8 nr_regs;
	__u8 nr_counters;
	__u8 counters_valid; /* one bit a counter */
	__u8 mode;
	__u8 state;
	__u8 stack_end;
	__u8 flags;
};

/* Stack bytes that were present. Runs ascend, and the gaps between them are absent pages. */
struct sampletop_run {
	__u32 offset; /* from the base, which starts as the stack pointer rounded down to 8 */
	__u32 size;   /* a multiple of 8 */
};

/* Only with STACK_EXTRAS: a run with this offset holds a new base, as a __u64, for those after it.
 */
#define SAMPLETOP_RUN_BASE 0xffffffffU
/* Only after SET_LISTS, and last: such a run holds an address, as a __u64, and the bytes there. */
#define SAMPLETOP_RUN_NODE 0xfffffffeU
/* Only with SAMPLE_OUTSIDE: the names of the waker and of its process, each padded with zeros. */
#define SAMPLETOP_RUN_NAME 0xfffffffdU
/* Only with GUEST_STATE: a struct sampletop_guest. Then, for each stack, its address and bytes. */
#define SAMPLETOP_RUN_GUEST 0xfffffffcU
#define SAMPLETOP_RUN_GUEST_STACK 0xfffffffbU

#define SAMPLETOP_NAME_BYTES 16
#define SAMPLETOP_GUEST_REGS 16
#define SAMPLETOP_GUEST_SP 7
#define SAMPLETOP_GUEST_STACKS 4
#define SAMPLETOP_GUEST_STACK_BYTES 16384 /* of each */

enum sampletop_guest_flag {
	/* With one of the first three, nothing else is known. */
	SAMPLETOP_GUEST_PROTECTED = 1 << 0, /* its registers are encrypted */
	SAMPLETOP_GUEST_NESTED = 1 << 1,    /* it was running a guest of its own */
	SAMPLETOP_GUEST_NOT_64_BIT = 1 << 2,
	SAMPLETOP_GUEST_5_LEVELS = 1 << 3,
	SAMPLETOP_GUEST_OLD_CR3 = 1 << 4, /* cr3 may be that of the vCPU's previous exit */
};

struct sampletop_guest {
	__u64 regs[SAMPLETOP_GUEST_REGS]; /* by DWARF number; all 0 in user mode */
	__u64 cr3;			  /* of an isolated pair, the table that maps the kernel */
	__u64 per_cpu_base;		  /* the kernel's GS base, or 0 */
	__u64 layout;			  /* the serial by which pid and name were read, or 0 */
	__u32 flags;
	__u32 pid;
	char name[SAMPLETOP_NAME_BYTES]; /* the guest's bytes: it may lack a final zero */
};

/* Stands where records are missing. The counts are this CPU's totals so far, as in CPU_STATS. */
struct sampletop_lost {
	struct sampletop_record header;
	__u64 ticks[SAMPLETOP_LOSS_CAUSES];
	__u64 switches[SAMPLETOP_LOSS_CAUSES];
};

struct sampletop_throttle {
	struct sampletop_record header;
	__u32 slowdown; /* 1: back at the full rate */
	__u32 reserved;
};

#endif
