// SPDX-License-Identifier: GPL-2.0-or-later
/* The input corrupts a small JVM and its stack, between samples whose registers it also gives. */
#include "base/clock.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/unit/fake_jvm.h"

enum {
	STEPS_MAX = 8
};

/* Every exported variable is one of the words of the stack. */
static uint64_t exported(const void *context, const char *name)
{
	uint64_t hash = 0;

	while (*name)
		hash = map_mix(hash, (uint8_t)*name++);
	return *(const uint64_t *)context + hash % 64 * 8;
}

static void sample(struct fake_jvm *fake, struct cursor *input, uint64_t time)
{
	uint64_t pc = FAKE_HEAP + cursor_u16(input) % (FAKE_STACK - FAKE_HEAP);
	uint64_t sp = FAKE_CALLER_SP - 8 * (uint64_t)(cursor_u8(input) % 32);

	fake_set_registers(fake, pc, sp, FAKE_CALLER_FP - 8 * (uint64_t)cursor_u8(input));
	fake->end = GO_ON;
	for (size_t i = 0; i < STEPS_MAX && fake->end == GO_ON; i++)
		fake_step(fake, time, !i);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	uint8_t choice = cursor_u8(&input);
	struct fake_jvm *fake = fake_jvm_create(choice & 1 ? ARCH_ARM64 : ARCH_X86_64);
	struct jvm *jvm = fake->runtime->state;
	struct vmstructs vm;

	if (choice & 2)
		jvm->vm.version = 25;
	while (input.left) {
		uint8_t action = cursor_u8(&input) % 8;

		if (action < 2) {
			sample(fake, &input, action ? clock_now() : 0);
		} else if (action == 2) {
			/* The tables that give the layout are the process's too. */
			size_t member =
				cursor_u8(&input) % (offsetof(struct vmstructs, version) / 8);

			((uint64_t *)&jvm->vm)[member] = cursor_u16(&input);
		} else {
			size_t at = cursor_u16(&input) % (sizeof(fake->bytes) - 8);
			uint64_t value = cursor_uint(&input, action - 2);

			memcpy(fake->bytes + at, &value, action - 2);
		}
	}
	if (choice & 4)
		vmstructs_read(&vm, &fake->memory, exported, &(uint64_t){ FAKE_STACK });
	fake_jvm_destroy(fake);
	return 0;
}
