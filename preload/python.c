// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Copies the calling thread's CPython frames into a record, with their code objects, names and line
 * tables. The process may have ended by the time that the record is read, so it must stand alone.
 * Only pointers are followed here: symbols/runtime/python/ makes sense of the bytes.
 */
#include "preload/python.h"

#include <fcntl.h>

#include "preload/copy.h"
#include "preload/sampler.h"

enum {
	STRING_MAX = 4096, /* characters */
	LINES_MAX = 64 * 1024,
	/* Past the first of these, names are left for the reader to fetch from the process. */
	NAMES_BYTES = 128 * 1024,
	ALL_BYTES = 224 * 1024,
	POINTER_TAG = 7,
};

/* These are NULL unless the program, or a library that it was linked with, is CPython. */
WEAK void *PyGILState_GetThisThreadState(void);
WEAK int PyGILState_Check(void);
WEAK int Py_IsFinalizing(void); /* from 3.13 */
WEAK int _Py_IsFinalizing(void);
extern WEAK const uint64_t PyCode_Type[], _PyRuntime[];
extern WEAK const unsigned long Py_Version; /* from 3.11 */
extern WEAK const char PyIter_Send[];	    /* from 3.10 */
extern WEAK const char PyCMethod_New[];	    /* from 3.9 */

struct walk {
	struct copier copier;
	uint64_t start; /* in the ring */
	unsigned minor;
	uint32_t at[PRELOAD_PY_FIELDS];
	uintptr_t added[32]; /* some of the objects that the record has */
};

static unsigned python_minor(void)
{
	if (&Py_Version)
		return Py_Version >> 16 & 0xff;
	return PyIter_Send ? 10 : PyCMethod_New ? 9 : 0;
}

static SLOW_PATH bool program_is_python(void)
{
	static const char wanted[] = "python";
	char path[512] = { 0 };
	long size = SYSCALL(readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof(path)), at = size;

	while (at > 0 && path[at - 1] != '/')
		at--;
	for (size_t i = 0; i < sizeof(wanted) - 1; i++, at++)
		if (at >= size || path[at] != wanted[i])
			return false;
	return true;
}

bool python_is_exiting(void)
{
	static _Atomic int is_python = -1;
	int (*is_finalizing)(void) = Py_IsFinalizing ?: _Py_IsFinalizing;

	if (!is_finalizing || !is_finalizing())
		return false;
	if (is_python < 0)
		is_python = program_is_python();
	return is_python;
}

/* The word that holds an address; 0 if it cannot be read. */
static uint64_t walk_peek(struct walk *walk, uintptr_t address)
{
	struct writer *writer = walk->copier.writer;

	return copier_add(&walk->copier, address / 8 * 8, 1) ? *writer_word(writer, --writer->at)
							     : 0;
}

static uint64_t walk_field(struct walk *walk, uintptr_t base, enum preload_python_field field)
{
	return walk_peek(walk, base + walk->at[field]);
}

static uint64_t walk_size(const struct walk *walk)
{
	return 8 * (walk->copier.writer->at - walk->start);
}

static void walk_add_node(struct walk *walk, uint32_t kind, uintptr_t address, uint64_t size)
{
	struct writer *writer = walk->copier.writer;
	uint64_t header = writer->at;

	if (walk_size(walk) + size > ALL_BYTES ||
	    !writer_has_room(writer, sizeof(struct preload_node) / 8))
		return;
	writer->at += sizeof(struct preload_node) / 8;
	size = 8 + 8 * copier_add(&walk->copier, address, (size + 7) / 8);
	*writer_word(writer, header) = size << 32 | kind;
	*writer_word(writer, header + 1) = address;
}

/* An object, as far as the later of two fields. */
static void walk_add_through(struct walk *walk, uintptr_t address, enum preload_python_field first,
			     enum preload_python_field second)
{
	walk_add_node(walk, PRELOAD_NODE_OBJECT, address,
		      MAX(walk->at[first], walk->at[second]) / 8 * 8 + 8);
}

static bool walk_is_new(struct walk *walk, uintptr_t address)
{
	uintptr_t *known = &walk->added[address * 0x9e3779b97f4a7c15 >> 59];
	bool is_new = *known != address;

	*known = address;
	return is_new;
}

static void walk_add_string(struct walk *walk, uintptr_t string)
{
	if (!walk_is_new(walk, string))
		return;

	uint64_t length = walk_field(walk, string, PRELOAD_PY_STRING_LENGTH);
	uint64_t width = walk_field(walk, string, PRELOAD_PY_STRING_STATE) >> 2 & 7;

	walk_add_node(walk, PRELOAD_NODE_OBJECT, string,
		      walk->at[PRELOAD_PY_STRING_ASCII_DATA] +
			      walk->at[PRELOAD_PY_STRING_WIDE_EXTRA] +
			      MIN(length, STRING_MAX) * width);
}

static void walk_add_code(struct walk *walk, uintptr_t code)
{
	if (walk_size(walk) > NAMES_BYTES || !walk_is_new(walk, code) ||
	    walk_field(walk, code, PRELOAD_PY_OBJECT_TYPE) != (uintptr_t)PyCode_Type)
		return;
	walk_add_through(walk, code, PRELOAD_PY_CODE_LINES, PRELOAD_PY_CODE_BYTECODE);
	walk_add_string(walk, walk_field(walk, code, PRELOAD_PY_CODE_NAME));
	walk_add_string(walk, walk_field(walk, code, PRELOAD_PY_CODE_FILE));

	uintptr_t lines = walk_field(walk, code, PRELOAD_PY_CODE_LINES);
	uint64_t size = walk_field(walk, lines, PRELOAD_PY_OBJECT_SIZE);

	walk_add_node(walk, PRELOAD_NODE_OBJECT, lines,
		      walk->at[PRELOAD_PY_BYTES_DATA] + (size <= LINES_MAX ? size : 0));
	if (walk->minor < 11)
		walk_add_through(walk, walk_field(walk, code, PRELOAD_PY_CODE_BYTECODE),
				 PRELOAD_PY_OBJECT_SIZE, PRELOAD_PY_OBJECT_SIZE);
}

/* Every node takes room, so this also ends a list that runs in a circle. */
static bool walk_goes_on(const struct walk *walk, uint64_t before)
{
	return walk_size(walk) > before && !walk->copier.writer->overflowed;
}

static void walk_add_thread(struct walk *walk, uintptr_t state)
{
	uintptr_t frame = walk_field(walk, state, PRELOAD_PY_THREAD_FRAME);

	walk_add_node(walk, PRELOAD_NODE_THREAD, state, walk->at[PRELOAD_PY_THREAD_FRAME] + 8);
	if (walk->minor == 11 || walk->minor == 12) {
		uintptr_t cframe = frame;

		frame = walk_field(walk, cframe, PRELOAD_PY_CFRAME_FRAME);
		for (uint64_t size = 0; cframe && walk_goes_on(walk, size);
		     cframe = walk_field(walk, cframe, PRELOAD_PY_CFRAME_PREVIOUS)) {
			size = walk_size(walk);
			walk_add_through(walk, cframe, PRELOAD_PY_CFRAME_FRAME,
					 PRELOAD_PY_CFRAME_PREVIOUS);
		}
	}
	for (uint64_t size = 0; frame && walk_goes_on(walk, size);
	     frame = walk_field(walk, frame, PRELOAD_PY_FRAME_PREVIOUS)) {
		size = walk_size(walk);
		walk_add_through(walk, frame, PRELOAD_PY_FRAME_INSTRUCTION, PRELOAD_PY_FRAME_OWNER);
		walk_add_code(walk, walk_field(walk, frame, PRELOAD_PY_FRAME_CODE) &
					    ~(uint64_t)POINTER_TAG);
	}
	if (walk->minor >= 13)
		walk_add_node(walk, PRELOAD_NODE_OBJECT, (uintptr_t)_PyRuntime,
			      PRELOAD_PY_PUBLISHED_BYTES);
}

/* Kept apart, so that other programs' stacks need no room for the walk. */
static SLOW_PATH void python_walk(struct writer *writer, const uint32_t *offsets, unsigned minor)
{
	struct walk walk = { .copier.writer = writer, .start = writer->at, .minor = minor };
	uint64_t left = sampler_pause();
	uintptr_t state = (uintptr_t)PyGILState_GetThisThreadState();

	/* At its end the interpreter frees the frames of threads that do not hold the GIL. */
	walk.copier.is_stable = state && PyGILState_Check();
	sampler_resume(left);
	if (!state) {
		walk_add_node(&walk, PRELOAD_NODE_THREAD, 0, 0);
		return;
	}
	for (size_t i = 0; i < PRELOAD_PY_FIELDS; i++) {
		uint32_t at = offsets[i];

		walk.at[i] = at & PRELOAD_PY_PUBLISHED
				     ? (uint16_t)_PyRuntime[at % PRELOAD_PY_PUBLISHED_BYTES / 8]
				     : at;
	}
	walk_add_thread(&walk, state);
}

void python_add_frames(struct writer *writer, bool in_loader)
{
	unsigned minor = python_minor();

	/* It may be moving the thread-local storage in which these versions keep the state. */
	if (in_loader && minor >= 12)
		return;
	if (PyGILState_GetThisThreadState && PyGILState_Check && _PyRuntime &&
	    minor < PRELOAD_PYTHON_MINORS && writer->shared->python[minor][PRELOAD_PY_THREAD_FRAME])
		python_walk(writer, writer->shared->python[minor], minor);
}
