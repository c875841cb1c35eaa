/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What depends on the machine: where a frame's caller is while the frame is built or removed. */
#pragma once

#include "symbols/runtime/jvm/jvm.h"
#include "symbols/unwind/stack_copy.h"

enum {
	JVM_CALLERS_MAX = 12,
	/* In an interpreted frame, in words below the frame pointer. */
	JVM_SLOT_SENDER_SP = 1,
	JVM_SLOT_METHOD = 3,
};

/* A caller's registers. */
struct jvm_caller {
	uint64_t pc, sp, fp;
};

/* A frame in a blob, and the callers that it may have, the most likely first. */
struct jvm_frame {
	struct jvm *jvm;
	const struct jvm_blob *blob;
	const struct regs *regs;
	struct stack_copy *stack;
	uint64_t pc, sp, fp;

	struct jvm_caller callers[JVM_CALLERS_MAX];
	size_t count;
};

/* How much of an interpreted frame there is. */
enum jvm_frame_state {
	JVM_FRAME_WHOLE,
	JVM_FRAME_ENTERING, /* the method is in its register */
	JVM_FRAME_LEAVING,  /* the method is no longer known */
};

/* Each function is for a thread that was interrupted there, and adds callers to the frame. */
struct jvm_arch {
	uint8_t method_register, bcp_register;
	uint8_t cache_slot, bcp_slot; /* as JVM_SLOT_METHOD */
	/* Adds none for a whole frame. `entry` is the method entry that holds the pc, or NULL. */
	enum jvm_frame_state (*in_interpreter)(struct jvm_frame *frame,
					       const struct jvm_range *entry);
	/* These two add none, and return false, if the compiled frame is whole. */
	bool (*in_prologue)(struct jvm_frame *frame, uint64_t entry);
	bool (*in_epilogue)(struct jvm_frame *frame);
	/* For code that has no frame. */
	void (*in_frameless)(struct jvm_frame *frame);
	void (*in_adapter)(struct jvm_frame *frame);
	/* Whether a stub that keeps a frame pointer has not set it yet, or has restored it. */
	bool (*at_stub_edge)(struct jvm_frame *frame);
};

extern const struct jvm_arch jvm_x86_64, jvm_arm64;

/* These give 0 for what the sample lacks. */
static inline uint64_t jvm_frame_word(const struct jvm_frame *frame, uint64_t address)
{
	uint64_t value = 0;

	stack_copy_read(frame->stack, address, &value);
	return value;
}

static inline uint64_t jvm_frame_register(const struct jvm_frame *frame, unsigned number)
{
	return frame->regs->valid >> number & 1 ? frame->regs->value[number] : 0;
}

/* Up to 8 bytes of the blob's code. */
static inline uint64_t jvm_frame_code(const struct jvm_frame *frame, uint64_t address, size_t size)
{
	const struct jvm_blob *blob = frame->blob;
	uint64_t value = 0;

	if (blob->bytes)
		return jvm_field(cursor_over(blob->bytes, blob->end - blob->start),
				 address - blob->start, size);
	memory_read(frame->jvm->memory, address, &value, size);
	return value;
}

static inline void jvm_frame_add(struct jvm_frame *frame, uint64_t pc, uint64_t sp, uint64_t fp)
{
	if (frame->count < JVM_CALLERS_MAX)
		frame->callers[frame->count++] = (struct jvm_caller){ pc, sp, fp };
}

/* For a frame that ends at `top`, with the return address and the caller's frame pointer. */
static inline void jvm_frame_add_linked(struct jvm_frame *frame, uint64_t top)
{
	uint64_t fp = jvm_frame_word(frame, top - 16);

	jvm_frame_add(frame, jvm_frame_word(frame, top - 8), top, fp);
}
