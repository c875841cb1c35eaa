/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A small HotSpot made by hand, for the unit test and the fuzzer. The interpreter runs Main.main,
 * which invokes `red`. Red.red is compiled, and Red.tiny is inlined into it.
 */
#pragma once

#include "symbols/runtime/jvm/jvm.h"
#include "symbols/unwind/walk.h"

/* Addresses. Each method has a page for itself, its class and its constant pool. */
enum {
	FAKE_BASE = 0x10000,
	FAKE_SEGMENT_MAP = FAKE_BASE + 0x100,
	FAKE_MAIN = FAKE_BASE + 0x400,
	FAKE_RED = FAKE_BASE + 0x800,
	FAKE_TINY = FAKE_BASE + 0xc00,
	FAKE_BLUE = FAKE_BASE + 0x1000,
	FAKE_HEAP = FAKE_BASE + 0x1400,
	FAKE_INTERPRETER = FAKE_HEAP + 16,
	FAKE_COMPILED = FAKE_HEAP + 0x200 + 16,
	FAKE_STUB = FAKE_HEAP + 0x400 + 16,
	FAKE_STACK = FAKE_HEAP + 0x600,
	FAKE_END = FAKE_STACK + 0x200,

	FAKE_CODE = 0x80, /* in a blob */
	FAKE_FRAME_SIZE = 48,
	FAKE_RETURN = FAKE_INTERPRETER + FAKE_CODE + 64,
	FAKE_CALLER_SP = FAKE_STACK + 0x100,
	FAKE_CALLER_FP = FAKE_STACK + 0x180,

	/* In a method's page. */
	FAKE_CONST = 0x10,
	FAKE_BYTECODE = FAKE_CONST + 24,
	FAKE_POOL = 0x80,
	FAKE_CACHE = 0x100,
	FAKE_CLASS = 0x120,
	FAKE_NAME = 0x140,
	FAKE_CLASS_NAME = 0x180,
	FAKE_FILE_NAME = 0x1c0,
};

static const struct vmstructs fake_vmstructs = {
	.version = 17,
	.major_version = FAKE_BASE,
	.call_stub_return = FAKE_BASE + 8,
	.heaps = FAKE_BASE + 16,
	.array_data = 8,
	.space_limit = 8,
	.heap_segment_map = 16,
	.heap_segment_shift = 24,
	.block_sizeof = 16,
	.blob_sizeof = 24,
	.blob_size = 8,
	.blob_frame_size = 12,
	.blob_code_begin = 16,
	.nmethod_sizeof = 104,
	.compiled_method = 24,
	.compiled_scopes = 32,
	.compiled_deopt = 40,
	.compiled_deopt_mh = 40,
	.nmethod_entry = 48,
	.nmethod_id = 56,
	.nmethod_state = 60,
	.nmethod_entry_bci = 64,
	.nmethod_metadata = 68,
	.nmethod_pcs = 72,
	.nmethod_dependencies = 76,
	.nmethod_stubs = 80,
	.nmethod_original_pc = 84,
	.nmethod_osr_entry = 88,
	.pc_sizeof = 8,
	.pc_scope = 4,
	.const_sizeof = 24,
	.const_words = 8,
	.const_code_size = 12,
	.const_name = 14,
	.const_flags = 16,
	.const_has_lines = 1,
	.pool_sizeof = 24,
	.pool_cache = 8,
	.pool_source_file = 16,
	.cache_entry_sizeof = 8,
	.symbol_text = 2,
};

struct fake_jvm {
	struct memory memory;
	uint8_t bytes[FAKE_END - FAKE_BASE];
	bool has_ended;
	struct symbols *symbols;
	struct space *space;
	struct unwinder *unwinder;
	struct runtime *runtime;
	struct regs regs; /* before a step, and after it */
	enum stack_end end;
};

static inline size_t fake_read(struct memory *memory, const struct memory_range *ranges,
			       size_t count)
{
	struct fake_jvm *fake = CONTAINER_OF(memory, struct fake_jvm, memory);

	for (size_t i = 0; i < count; i++) {
		uint64_t offset = ranges[i].address - FAKE_BASE;

		if (fake->has_ended || offset > sizeof(fake->bytes) ||
		    ranges[i].size > sizeof(fake->bytes) - offset)
			return i;
		memcpy(ranges[i].into, fake->bytes + offset, ranges[i].size);
	}
	return count;
}

static inline void fake_write(struct fake_jvm *fake, uint64_t at, const void *bytes, size_t size)
{
	memcpy(fake->bytes + (at - FAKE_BASE), bytes, size);
}

#define FAKE_PUT(fake, at, type, ...) \
	fake_write(fake, at, (const type[]){ __VA_ARGS__ }, sizeof((const type[]){ __VA_ARGS__ }))

static inline void fake_symbol(struct fake_jvm *fake, uint64_t at, const char *text)
{
	FAKE_PUT(fake, at, uint16_t, (uint16_t)strlen(text));
	fake_write(fake, at + 2, text, strlen(text));
}

/* Its bytecodes 0 to 3 are on line 5, and invoke `red`. The rest, on line 7, `tiny`. */
static inline void fake_method(struct fake_jvm *fake, uint64_t at, const char *class_name,
			       const char *name)
{
	FAKE_PUT(fake, at, uint64_t, at + FAKE_CONST);
	FAKE_PUT(fake, at + FAKE_CONST, uint64_t, at + FAKE_POOL);
	FAKE_PUT(fake, at + FAKE_CONST + 8, uint16_t, 5, 0, 8, 1, 1);
	FAKE_PUT(fake, at + FAKE_BYTECODE, uint8_t, 184, 0, 0, 0, 184, 1, 0, 177, 5, 4 << 3 | 2);
	FAKE_PUT(fake, at + FAKE_POOL, uint64_t, at + FAKE_CLASS, at + FAKE_CACHE, 2, 0,
		 at + FAKE_NAME, at + FAKE_FILE_NAME, 4 << 16, 5, FAKE_RED + FAKE_NAME, 7 << 16, 8,
		 FAKE_TINY + FAKE_NAME);
	FAKE_PUT(fake, at + FAKE_CACHE, uint64_t, 3, 6);
	FAKE_PUT(fake, at + FAKE_CLASS, uint64_t, at + FAKE_CLASS_NAME);
	fake_symbol(fake, at + FAKE_NAME, name);
	fake_symbol(fake, at + FAKE_CLASS_NAME, class_name);
	fake_symbol(fake, at + FAKE_FILE_NAME, "All.java");
}

static inline void fake_blob(struct fake_jvm *fake, uint64_t at, const char *name, uint32_t words)
{
	FAKE_PUT(fake, FAKE_SEGMENT_MAP + (at - FAKE_HEAP) / 128, uint8_t, 0, 1, 2, 3);
	FAKE_PUT(fake, at - 16, uint8_t, 1);
	FAKE_PUT(fake, at, uint64_t, at + 0x1d0, 0x1d0 | (uint64_t)words << 32, at + FAKE_CODE);
	fake_write(fake, at + 0x1d0, name, strlen(name) + 1);
}

/* The code up to offset 32 is that of `tiny`, inlined on line 7. */
static inline void fake_compile(struct fake_jvm *fake, uint64_t method, uint32_t id)
{
	const uint64_t at = FAKE_COMPILED;

	fake_blob(fake, at, "nmethod", FAKE_FRAME_SIZE / 8);
	FAKE_PUT(fake, at + 24, uint64_t, method, at + 0x120, at + 0xf8, at + FAKE_CODE);
	FAKE_PUT(fake, at + 56, uint32_t, id, 0, UINT32_MAX, 0x100, 0x140, 0x150, 0xf0, 8);
	FAKE_PUT(fake, at + 0x100, uint64_t, method, FAKE_TINY);
	FAKE_PUT(fake, at + 0x120, uint8_t, 0, 0, 1, 5, 1, 2, 1);
	FAKE_PUT(fake, at + 0x140, uint32_t, 0, 0, 32, 4);
}

static inline struct fake_jvm *fake_jvm_create(enum arch arch)
{
	struct fake_jvm *fake = mem_new(struct fake_jvm);
	bool is_arm64 = arch == ARCH_ARM64;

	fake->memory.read = fake_read;
	FAKE_PUT(fake, FAKE_BASE, uint64_t, 17, FAKE_STUB + FAKE_CODE + 0x100, FAKE_BASE + 24, 1,
		 FAKE_BASE + 40, FAKE_BASE + 48, FAKE_HEAP, FAKE_STACK, FAKE_SEGMENT_MAP, 7);
	fake_method(fake, FAKE_MAIN, "app/Main", "main");
	fake_method(fake, FAKE_RED, "app/Red", "red");
	fake_method(fake, FAKE_TINY, "app/Red", "tiny");
	fake_method(fake, FAKE_BLUE, "app/Blue", "blue");
	fake_blob(fake, FAKE_INTERPRETER, "Interpreter", 0);
	fake_blob(fake, FAKE_STUB, "StubRoutines", 0);
	fake_compile(fake, FAKE_RED, 1);

	FAKE_PUT(fake, FAKE_CALLER_SP - 16, uint64_t, FAKE_CALLER_FP, FAKE_RETURN);
	FAKE_PUT(fake, FAKE_CALLER_FP - 24, uint64_t, FAKE_MAIN, 0, FAKE_CALLER_FP + 16, 0,
		 FAKE_STUB + FAKE_CODE + 0x100);
	FAKE_PUT(fake, FAKE_CALLER_FP - (is_arm64 ? 72 : 64), uint64_t, FAKE_MAIN + FAKE_BYTECODE,
		 0, FAKE_MAIN + FAKE_CACHE);

	fake->symbols = symbols_create(&(struct symbols_options){ .arch = arch, .offline = true });
	fake->space = space_create(fake->symbols, 1, NULL);
	fake->unwinder = unwinder_create(fake->symbols);
	fake->runtime = runtime_create(fake->symbols, &jvm_ops, 0);
	fake->runtime->memory = &fake->memory;
	fake->runtime->state = jvm_create(fake->runtime, &fake_vmstructs);
	return fake;
}

static inline void fake_jvm_destroy(struct fake_jvm *fake)
{
	unwinder_destroy(fake->unwinder);
	space_destroy(fake->space);
	symbols_destroy(fake->symbols);
	free(fake);
}

static inline void fake_set_registers(struct fake_jvm *fake, uint64_t pc, uint64_t sp, uint64_t fp)
{
	const struct architecture *arch = fake->unwinder->arch;

	fake->regs = (struct regs){ .pc = pc, .valid = UINT32_MAX };
	fake->regs.value[arch->sp] = sp;
	fake->regs.value[arch->fp] = fp;
	fake->regs.value[arch->return_address] = FAKE_RETURN;
}

/* Steps out of one frame of a sample that was taken at `time`, and returns its id. */
static inline uint64_t fake_step(struct fake_jvm *fake, uint64_t time, bool interrupted)
{
	struct unwind_input input = { .time = time, .copy_end = COPY_END_TOP };
	struct stack_piece piece = { FAKE_STACK, FAKE_END - FAKE_STACK };
	struct walk walk = { .unwinder = fake->unwinder,
			     .arch = fake->unwinder->arch,
			     .input = &input,
			     .space = fake->space,
			     .stack = { .bytes = fake->bytes + (FAKE_STACK - FAKE_BASE),
					.pieces = &piece,
					.piece_count = 1 },
			     .regs = fake->regs,
			     .interrupted = interrupted };
	struct runtime_step step = { .walk = &walk,
				     .address = walk.regs.pc - !interrupted,
				     .is_generated = true,
				     .end = GO_ON };

	fake->end = jvm_ops.step(fake->runtime, &step) ? step.end : STACK_END_NO_MAPPING;
	fake->regs = walk.regs;
	return step.frame;
}
