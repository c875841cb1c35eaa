/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where each version of CPython keeps what is read from it. The same on x86-64 and arm64. */
#pragma once

#include "symbols/runtime/file.h"
#include "symbols/runtime/memory.h"

#define PYTHON_VERSIONS "3.9 to 3.15"

enum python_field {
	PY_RUNTIME_INTERPRETERS,
	PY_RUNTIME_GIL, /* up to 3.11 */
	PY_INTERPRETER_NEXT,
	PY_INTERPRETER_THREADS,
	PY_INTERPRETER_GIL, /* a pointer, from 3.12 */
	PY_THREAD_NEXT,
	PY_THREAD_INTERPRETER,
	PY_THREAD_FRAME, /* in 3.11 and 3.12, the _PyCFrame that points to it */
	PY_THREAD_ID,	 /* up to 3.10 a pthread_t, and then the kernel's id */
	PY_CFRAME_FRAME,
	PY_CFRAME_PREVIOUS,
	PY_FRAME_PREVIOUS,
	PY_FRAME_CODE,
	PY_FRAME_GLOBALS,
	PY_FRAME_INSTRUCTION, /* up to 3.10 an index, and then a pointer */
	PY_FRAME_OWNER,	      /* in 3.11, is_entry */
	PY_CODE_NAME,
	PY_CODE_FILE,
	PY_CODE_FIRST_LINE,
	PY_CODE_LINES,
	PY_CODE_BYTECODE, /* up to 3.10 a pointer to a bytes object, and then the bytes */
	PY_OBJECT_TYPE,
	PY_OBJECT_SIZE,
	PY_BYTES_DATA,
	PY_STRING_LENGTH,
	PY_STRING_STATE,
	PY_STRING_ASCII_DATA,
	PY_STRING_WIDE_EXTRA, /* how much later the characters of other strings start */
	PY_GIL_HOLDER,
	PY_GIL_LOCKED,
	PY_GIL_SIZE,
	PY_FIRST_ENTRY_OWNER, /* no offset: owners from this one on mark a call from C */
	PY_FIELDS
};

/* With this bit, the rest is the position in _Py_DebugOffsets that holds the offset. */
#define PY_PUBLISHED 0x80000000u

struct python_layout {
	unsigned minor; /* 3.minor */
	uint32_t at[PY_FIELDS];
};

/* One interpreter's file as a process has mapped it. */
struct python_binary {
	struct python_layout layout;
	uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
	char version[32];
};

enum python_status {
	PYTHON_ABSENT, /* the file holds no interpreter */
	PYTHON_UNKNOWN_VERSION,
	PYTHON_UNREADABLE, /* perhaps only for now */
	PYTHON_FOUND,
};

/* layouts.c, which make-layouts writes. The last has a `minor` of 0. */
extern const struct python_layout python_layouts[];

bool python_is_in_file(const struct runtime_file *file);
enum python_status python_binary_read(struct python_binary *binary, const struct runtime_file *file,
				      uint64_t bias, struct memory *memory);
/* Completes a binary that was PYTHON_UNREADABLE, with the offsets that its process publishes. */
enum python_status python_read_published(struct python_binary *binary, struct memory *memory);
