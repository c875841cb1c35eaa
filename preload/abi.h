/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The memory that sampletop shares with the library that --alloc preloads.
 *
 * It is a System V segment, as that needs no descriptor and no path: a program may close all of its
 * descriptors or change its root. A thread takes the first ring that is free and has room, writes
 * one record, and gives the ring back. So no thread waits for another, and one that is killed
 * leaves no half-written record. Times put the records of all rings in order.
 *
 * Both sides come from one build. The reader trusts nothing here, as any target can write to it.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define PRELOAD_LIBRARY "libsampletop-alloc.so"
/* Its value is the segment's id, a colon, and the cookie, both in decimal. */
#define PRELOAD_VARIABLE "SAMPLETOP_ALLOC"

enum {
	PRELOAD_ABI_VERSION = 1,
	PRELOAD_RINGS = 64,
	PRELOAD_SAMPLE_RINGS = 48, /* the rest are kept for frees */
	PRELOAD_RING_BYTES = 512 * 1024,
	PRELOAD_RING_WORDS = PRELOAD_RING_BYTES / 8,
	PRELOAD_PYTHON_MINORS = 32,
};

/* Positions count 64-bit words and never wrap. Load with acquire, and store with release. */
struct preload_ring {
	_Alignas(64) _Atomic uint32_t writer; /* the thread that has taken the ring, or 0 */
	_Atomic uint64_t head, tail;
};

/* The offsets in CPython's structures that lead to a thread's frames and their names. */
enum preload_python_field {
	PRELOAD_PY_THREAD_FRAME,
	PRELOAD_PY_CFRAME_FRAME,
	PRELOAD_PY_CFRAME_PREVIOUS,
	PRELOAD_PY_FRAME_PREVIOUS,
	PRELOAD_PY_FRAME_CODE,
	PRELOAD_PY_FRAME_INSTRUCTION,
	PRELOAD_PY_FRAME_OWNER,
	PRELOAD_PY_CODE_NAME,
	PRELOAD_PY_CODE_FILE,
	PRELOAD_PY_CODE_LINES,
	PRELOAD_PY_CODE_BYTECODE,
	PRELOAD_PY_OBJECT_TYPE,
	PRELOAD_PY_OBJECT_SIZE,
	PRELOAD_PY_BYTES_DATA,
	PRELOAD_PY_STRING_LENGTH,
	PRELOAD_PY_STRING_STATE,
	PRELOAD_PY_STRING_ASCII_DATA,
	PRELOAD_PY_STRING_WIDE_EXTRA,
	PRELOAD_PY_FIELDS
};

/* With this bit, the rest is the position in _PyRuntime that holds the offset. */
#define PRELOAD_PY_PUBLISHED 0x80000000u
#define PRELOAD_PY_PUBLISHED_BYTES 2048

struct preload_shared {
	uint64_t version;
	uint64_t cookie;   /* random: a later segment may get the same id */
	uint64_t interval; /* the mean bytes between samples; 1 records every block */
	uint64_t pid_namespace, time_namespace; /* the reader's, by inode; or 0 */
	/* By minor version; zeros for one that is not to be read. */
	uint32_t python[PRELOAD_PYTHON_MINORS][PRELOAD_PY_FIELDS];

	/* A robust futex: the kernel sets FUTEX_OWNER_DIED in it when the reader ends. */
	_Atomic uint32_t reader;
	/* Once so many rings are full, writers sample less; or wait, if the interval is 1. */
	_Atomic uint32_t full_rate_rings;
	_Atomic uint32_t drains;   /* times that the reader has looked at the rings */
	_Atomic uint32_t releases; /* a futex: times that it has made room */
	_Atomic uint32_t wakeups;  /* a futex: writers raise it to wake the reader */
	_Atomic uint32_t waiting;  /* a writer waits for `releases` */
	_Atomic uint32_t gave_up;  /* one has waited in vain, so none waits until there is room */
	_Atomic uint32_t thinned;  /* one has sampled less, since the reader cleared this */

	_Atomic uint64_t seeds; /* random sequences that threads have started */
	_Atomic uint64_t lost_samples, lost_frees;
	_Atomic uint64_t
		foreign; /* processes in another pid or time namespace: they write nothing */

	struct preload_ring rings[PRELOAD_RINGS];
	_Alignas(4096) uint64_t words[PRELOAD_RINGS][PRELOAD_RING_WORDS];
};

enum preload_record_kind {
	PRELOAD_START = 1, /* a program has loaded the library */
	PRELOAD_ALLOC,	   /* struct preload_sample */
	PRELOAD_MAP,	   /* struct preload_sample */
	PRELOAD_FREE,
	PRELOAD_UNMAP, /* of any range */
};

/* It may wrap around its ring's end. */
struct preload_record {
	uint32_t words; /* with this header */
	uint32_t kind;
	uint32_t pid, tid;
	/* CLOCK_MONOTONIC, never twice the same in a process: before a free, after an allocation.
	 */
	uint64_t time;
	uint64_t address, size;
};

/* Those that a call preserves, the stack pointer and the program counter, numbered as perf does. */
#ifdef __aarch64__
#define PRELOAD_REGISTER_MASK 0x1fff80000ULL
#define PRELOAD_REGISTERS 14
#define PRELOAD_REGISTER_SP 12
#else
#define PRELOAD_REGISTER_MASK 0xf001c2ULL
#define PRELOAD_REGISTERS 8
#define PRELOAD_REGISTER_SP 2
#endif

enum preload_stack_end {
	PRELOAD_STACK_TOP,
	PRELOAD_STACK_LIMIT,
	PRELOAD_STACK_UNREADABLE,
};

/* Followed by the stack, from its pointer up, and then by nodes to the end of the record. */
struct preload_sample {
	struct preload_record header;
	uint64_t weight; /* the bytes that it stands for */
	uint32_t stack_words;
	uint32_t stack_end;
	uint64_t registers[PRELOAD_REGISTERS];
};

/* Followed by the bytes at `address`. It is laid out as the kernel module's SAMPLETOP_RUN_NODE. */
struct preload_node {
	uint32_t kind;
	uint32_t size; /* in bytes, with `address` */
	uint64_t address;
};

#define PRELOAD_NODE_OBJECT 0xfffffffeU
/* The first: the thread's PyThreadState, or address 0. The others have its frames and names. */
#define PRELOAD_NODE_THREAD 0xfffffffdU
