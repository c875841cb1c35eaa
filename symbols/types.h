/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plain values that symbols/ shares with its users. Recordings store these numbers. */
#pragma once

#include "base/macros.h"

enum arch {
	ARCH_UNKNOWN,
	ARCH_X86_64,
	ARCH_ARM64,
	ARCH_I386,
	ARCH_ARM32,
};

#ifdef __aarch64__
#define ARCH_HOST ARCH_ARM64
#else
#define ARCH_HOST ARCH_X86_64
#endif

/* Why a stack ends where it does. Only COMPLETE is known to be whole. */
enum stack_end {
	STACK_END_DAMAGED,     /* its outer part was in a damaged piece of a recording */
	STACK_END_COMPLETE,    /* the outermost frame was reached */
	STACK_END_NOT_ASKED,   /* no call graph was asked for, or none exists (a guest) */
	STACK_END_UNCHECKED,   /* a frame-pointer chain ended, perhaps before the root */
	STACK_END_COPY_CUT,    /* the copy of the stack ran out */
	STACK_END_NO_RULE,     /* neither unwind information nor a frame pointer */
	STACK_END_NO_MAPPING,  /* a return address in no known mapping */
	STACK_END_NO_FILE,     /* the module could not be read */
	STACK_END_BAD_RULE,    /* the unwind information led nowhere */
	STACK_END_TOO_DEEP,    /* more than STACK_MAX_FRAMES */
	STACK_END_SHED,	       /* the stack bytes were dropped under load */
	STACK_END_UNSUPPORTED, /* a 32-bit process, or another architecture */
	STACK_END_GUESSED, /* the outermost frame was reached, by a step that was not confirmed */
	STACK_END_ABSENT_PAGE,	/* the copy lacks a page that was not present */
	STACK_END_RED_ZONE,	/* the rule reads below the stack pointer, which was not copied */
	STACK_END_SIGNAL_STACK, /* a handler's alternate stack was copied, and not the interrupted
				   one */
	STACK_END_KERNEL_CUT,	/* the kernel's call chain lacks its outer frames */
	STACK_END_COUNT
};

enum {
	STACK_MAX_FRAMES = 16384,
	NAME_MAX_BYTES = 65535,
	BUILD_ID_MAX = 20
};

static inline bool stack_end_is_cut(enum stack_end end)
{
	return end == STACK_END_DAMAGED || (end >= STACK_END_COPY_CUT && end != STACK_END_GUESSED);
}

enum module_kind {
	MODULE_UNKNOWN, /* addresses in no mapping */
	MODULE_FILE,
	MODULE_KERNEL, /* the kernel, one of its modules, or a BPF program */
	MODULE_VDSO,
	MODULE_JIT,
	MODULE_GUEST,
	MODULE_RUNTIME, /* the functions of a language that an interpreter or a VM runs */
};

/* Where the kernel runs the instructions that uprobes have displaced. */
#define UPROBE_FUNCTION "[uprobe step]"

enum function_flag {
	FUNCTION_INTERNAL = 1 << 0, /* it is a part of an interpreter or a VM */
	FUNCTION_LIBRARY = 1 << 1,  /* of a language's standard library, or an installed package */
	/* A runtime's: its callee is the code that was generated for it, which a perf map may name.
	 */
	FUNCTION_COMPILED = 1 << 2,
	FUNCTION_UNREAD = 1 << 3, /* it stands for a runtime's frames that could not be read */
};

enum module_flag {
	MODULE_UNREADABLE = 1 << 0, /* gone, corrupt, or not the file that ran */
	MODULE_NO_SYMBOLS = 1 << 1, /* stripped: exported names at most */
	MODULE_NO_DEBUG_INFO = 1 << 2,
	MODULE_NO_UNWIND_INFO = 1 << 3,
	MODULE_DOWNLOADING = 1 << 4,
	MODULE_GO = 1 << 8, /* it has Go's function table */
};

/* User registers. `value` is indexed by DWARF register number; the stack pointer is among them. */
struct regs {
	uint64_t pc;
	uint32_t valid; /* a bit for each known value */
	bool is_32bit;
	uint8_t vector_granules; /* SVE's VG, the 8-byte words in a vector; 0 if unknown */
	uint64_t value[32];
};

/* A range of a process's memory that a sample holds a copy of. */
struct stack_piece {
	uint64_t address, size;
};

/* Why a source stopped copying a stack, or following its frame pointers. */
enum copy_end {
	COPY_END_UNKNOWN,
	COPY_END_TOP,
	COPY_END_LIMIT,
	COPY_END_ABSENT,  /* at a page that was not present, which may be the one past the top */
	COPY_END_NO_ROOM, /* in the ring or the pool */
};

/* An executable mapping, with what is known of its file's identity; unknown parts are 0. */
struct mapping {
	uint64_t start, length, file_offset;
	const char *path; /* as the kernel gives it: also "[vdso]", "//anon", "... (deleted)" */
	uint32_t major, minor;
	uint64_t inode;
	uint8_t build_id[BUILD_ID_MAX], build_id_size;
};
