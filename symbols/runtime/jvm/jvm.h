/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is known of one HotSpot process, which the files of this folder share.
 *
 * The JVM frees compiled code and classes, and reuses their addresses. So all that is read from it
 * carries the times between which it is known to have been there. A sample from later has it read
 * again; a sample from earlier needs other evidence, which frames.c seeks.
 */
#pragma once

#include "base/cursor.h"
#include "symbols/runtime/jvm/vmstructs.h"
#include "symbols/runtime/runtime.h"

enum {
	JVM_HEAPS_MAX = 8,
	JVM_HEADER_MAX = 512, /* bytes of any structure that is read whole */
};

struct jvm_lifetime {
	uint64_t first_seen, last_seen;
};

static inline bool jvm_lifetime_holds(struct jvm_lifetime lifetime, uint64_t time)
{
	return lifetime.first_seen <= time && time <= lifetime.last_seen;
}

struct jvm_method {
	struct jvm_lifetime lifetime;
	const struct jvm_method *previous; /* what had its address before */
	bool is_ambiguous; /* methods that differ only in their class have shared the address */
	uint64_t identity; /* a hash of its names and addresses */
	uint64_t pool, pool_cache, name_symbol;
	uint64_t code, code_size;   /* its bytecodes; a native method has none */
	struct runtime_place place; /* without a line */
	const uint8_t *lines;	    /* the compressed line number table */
	size_t lines_size;
};

enum jvm_blob_kind {
	JVM_BLOB_STUB,
	JVM_BLOB_HELPER,   /* the JVM's native code calls it */
	JVM_BLOB_ADAPTER,  /* moves arguments between interpreted and compiled code */
	JVM_BLOB_DISPATCH, /* has no frame, and ends in a jump */
	JVM_BLOB_INTERPRETER,
	JVM_BLOB_COMPILED,
	JVM_BLOB_NATIVE_WRAPPER,
};

/* A PcDesc: an instruction for which the compiler recorded the methods and bytecodes. */
struct jvm_pc {
	uint32_t offset, scope;
	uint64_t frame; /* from runtime_frame(), once it has been needed */
};

struct jvm_range {
	uint64_t start, end;
};

/* A CodeBlob: one allocation in the code cache. */
struct jvm_blob {
	struct jvm_lifetime lifetime;
	uint64_t gone_at; /* when it was found to be freed, or 0 */
	uint64_t identity;
	uint64_t start, end, code;
	enum jvm_blob_kind kind;
	uint64_t frame_size; /* in bytes, with the return address */
	uint64_t pushed_arguments;
	uint64_t frame;	      /* from runtime_frame(): its name, without a line */
	const uint8_t *bytes; /* a copy from `start` on; NULL for stubs, which the JVM adds to */

	/* Of compiled methods and native wrappers. */
	const struct jvm_method *method;
	uint64_t entry, osr_entry, stubs, deopt_handlers[2], original_pc_offset;
	struct jvm_pc *pcs;
	size_t pc_count;
	struct cursor scopes, metadata;
};

struct jvm_heap {
	uint64_t start, end, segment_map;
	unsigned segment_shift;
};

struct jvm {
	struct runtime *runtime;
	struct memory *memory;
	struct vmstructs vm;
	const struct jvm_arch *arch;
	uint64_t call_stub_return;
	uint64_t call_stub_frame, static_stub_frame; /* from runtime_frame() */
	bool keeps_frame_pointers;
	struct jvm_heap heaps[JVM_HEAPS_MAX];
	size_t heap_count;

	struct arena arena;	       /* holds the methods and blobs */
	struct map methods;	       /* by address */
	struct map call_sites;	       /* the name that is invoked, by method and bytecode index */
	struct map interpreted_frames; /* by method and bytecode index */
	VEC(struct jvm_blob *) blobs;  /* by address; they do not overlap */
	VEC(struct jvm_blob *) freed_blobs;   /* the latest, oldest first */
	VEC(struct jvm_range) method_entries; /* the interpreter's code that builds frames */
};

/* A field of a structure that has been read; 0 if it lies outside. */
static inline uint64_t jvm_field(struct cursor structure, uint64_t offset, size_t size)
{
	cursor_take(&structure, offset);
	return cursor_uint(&structure, size);
}

/* methods.c. These give NULL for what is no method. */
/* The method at an address, as read at `since` or later, or else as last read before an exit. */
const struct jvm_method *jvm_method_since(struct jvm *jvm, uint64_t address, uint64_t since);
/* The one that was there at a time; NULL too if that may have been either of two. */
const struct jvm_method *jvm_method_at(struct jvm *jvm, uint64_t address, uint64_t time);
/* A negative bytecode index gives the first line. */
struct runtime_place jvm_method_place(const struct jvm *jvm, const struct jvm_method *method,
				      int64_t bci);

enum jvm_evidence {
	JVM_CONTRADICTED,
	JVM_UNDECIDED,
	JVM_CONFIRMED,
};

/* Whether the caller's bytecode at `bci` invokes a method that has the callee's name. */
enum jvm_evidence jvm_method_invokes(struct jvm *jvm, const struct jvm_method *caller, int64_t bci,
				     const struct jvm_method *callee);
/* A number in HotSpot's UNSIGNED5 encoding. */
uint32_t jvm_read_compressed(const struct jvm *jvm, struct cursor *cursor);

/* code_cache.c */
/* False until the JVM has made its code cache. */
bool jvm_code_cache_open(struct jvm *jvm);
bool jvm_code_cache_holds(const struct jvm *jvm, uint64_t address);
uint64_t jvm_stub_frame(struct jvm *jvm, const char *name);
/* The blobs that may have held an address at a time, newest first. Returns how many. */
size_t jvm_code_cache_find(struct jvm *jvm, uint64_t address, uint64_t time,
			   struct jvm_blob *found[2]);

/* scopes.c */
/* The first record at or after an address, or NULL. */
struct jvm_pc *jvm_scopes_find(const struct jvm_blob *blob, uint64_t address);
/* The innermost method there, and its bytecode index; or NULL. */
const struct jvm_method *jvm_scopes_innermost(struct jvm *jvm, const struct jvm_blob *blob,
					      const struct jvm_pc *pc, int64_t *bci);
/* The frame with all the methods that are inlined there; or 0. */
uint64_t jvm_scopes_frame(struct jvm *jvm, const struct jvm_blob *blob, struct jvm_pc *pc);

/* frames.c: runtime_ops.step() */
bool jvm_frames_step(struct jvm *jvm, struct runtime_step *step);

/* jvm.c */
extern const struct runtime_ops jvm_ops;
/* The state for a known version, or NULL while the JVM is starting. */
struct jvm *jvm_create(struct runtime *runtime, const struct vmstructs *vm);
