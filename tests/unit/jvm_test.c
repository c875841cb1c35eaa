// SPDX-License-Identifier: GPL-2.0-or-later
/* HotSpot's frames at moments that a live test cannot choose: half built, replaced, or gone. */
#include <stdio.h>

#include "base/clock.h"
#include "tests/unit/fake_jvm.h"
#include "tests/unit/unit.h"

#define CODE (FAKE_COMPILED + FAKE_CODE)
#define FRAME_SP (FAKE_CALLER_SP - FAKE_FRAME_SIZE)
#define IN_TINY "app.Red.tiny:5 app.Red.red:7"
#define UNREAD "[Java frames not read]:0"

/* Steps, and describes the frame. */
static const char *step(struct fake_jvm *fake, uint64_t time, bool interrupted)
{
	static char text[256];
	const struct runtime_place *places;
	uint64_t id = fake_step(fake, time, interrupted);
	size_t count = module_places(&fake->runtime->module, id, &places);
	char *at = text;

	*at = '\0';
	for (size_t i = 0; i < count; i++)
		at += sprintf(at, "%s%s:%u", i ? " " : "", places[i].function, places[i].line);
	return text;
}

static const char *sample_body(struct fake_jvm *fake, uint64_t time)
{
	fake_set_registers(fake, CODE + 24, FRAME_SP, 0);
	return step(fake, time, true);
}

static void expect_in_main(struct fake_jvm *fake)
{
	ck_assert_int_eq(fake->end, GO_ON);
	ck_assert_uint_eq(fake->regs.value[fake->unwinder->arch->sp], FAKE_CALLER_SP);
	ck_assert_str_eq(step(fake, clock_now(), false), "app.Main.main:5");
	ck_assert_int_eq(fake->end, GO_ON);
}

/* An instruction, how much of the frame there is before it runs, and whether fp is in use. */
struct moment {
	unsigned offset, depth;
	bool uses_fp;
};

static void expect_moments(struct fake_jvm *fake, const struct moment *moments, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		fake_set_registers(fake, CODE + moments[i].offset,
				   FAKE_CALLER_SP - moments[i].depth,
				   moments[i].uses_fp ? 1 : FAKE_CALLER_FP);
		ck_assert_ptr_nonnull(strstr(step(fake, 0, true), "app.Red.red"));
		expect_in_main(fake);
	}
	fake_jvm_destroy(fake);
}

TEST(each_instruction_of_an_x86_64_frame_has_its_caller)
{
	struct fake_jvm *fake = fake_jvm_create(ARCH_X86_64);
	const struct moment moments[] = { { 0, 8, false },  { 7, 8, false },  { 8, 16, false },
					  { 12, 48, true }, { 40, 48, true }, { 44, 16, true },
					  { 45, 8, false }, { 52, 8, false }, { 58, 8, false } };

	/* A stack bang; push %rbp; sub $32,%rsp. Then add $32,%rsp; pop %rbp; cmp; ja; ret. */
	FAKE_PUT(fake, CODE, uint8_t, 0x89, 0x84, 0x24, 0, 0xc0, 0xfe, 0xff, 0x55, 0x48, 0x83, 0xec,
		 32);
	FAKE_PUT(fake, CODE + 40, uint8_t, 0x48, 0x83, 0xc4, 32, 0x5d, 0x49, 0x3b, 0xa7, 0, 0, 0, 0,
		 0x0f, 0x87, 0, 0, 0, 0, 0xc3);
	expect_moments(fake, moments, ARRAY_SIZE(moments));
}

TEST(each_instruction_of_an_arm64_frame_has_its_caller)
{
	struct fake_jvm *fake = fake_jvm_create(ARCH_ARM64);
	const struct moment moments[] = { { 0, 0, false },  { 4, 0, false },  { 8, 48, false },
					  { 12, 48, true }, { 40, 48, true }, { 44, 48, false },
					  { 48, 0, false } };

	/* nop; sub sp, sp, #48; stp x29, x30, [sp, #32]. Then ldp; add sp, sp, #48; ret. */
	FAKE_PUT(fake, CODE, uint32_t, 0xd503201f, 0xd100c3ff, 0xa9027bfd);
	FAKE_PUT(fake, CODE + 40, uint32_t, 0xa9427bfd, 0x9100c3ff, 0xd65f03c0);
	expect_moments(fake, moments, ARRAY_SIZE(moments));
}

TEST(a_deoptimised_frame_keeps_its_place)
{
	struct fake_jvm *fake = fake_jvm_create(ARCH_X86_64);

	FAKE_PUT(fake, FRAME_SP + 8, uint64_t, CODE + 32);
	fake_set_registers(fake, FAKE_COMPILED + 0xf8, FRAME_SP, 0);
	ck_assert_str_eq(step(fake, 0, false), IN_TINY);
	expect_in_main(fake);
	fake_jvm_destroy(fake);
}

TEST(code_that_was_replaced_before_it_was_read_gets_no_name)
{
	struct fake_jvm *fake = fake_jvm_create(ARCH_X86_64);

	fake_compile(fake, FAKE_BLUE, 2);
	ck_assert_str_eq(sample_body(fake, 0), UNREAD);
	ck_assert_int_eq(fake->end, STACK_END_NO_RULE);
	fake_jvm_destroy(fake);
}

TEST(code_that_was_replaced_after_it_was_read_keeps_its_name_for_its_own_samples)
{
	struct fake_jvm *fake = fake_jvm_create(ARCH_X86_64);

	ck_assert_str_eq(sample_body(fake, 0), IN_TINY);

	uint64_t before = clock_now();

	fake_compile(fake, FAKE_BLUE, 2);
	ck_assert_str_eq(sample_body(fake, before), IN_TINY);
	/* Now main invokes `blue`. */
	FAKE_PUT(fake, FAKE_MAIN + FAKE_POOL + 64, uint64_t, FAKE_BLUE + FAKE_NAME);
	ck_assert_str_eq(sample_body(fake, clock_now()), "app.Red.tiny:5 app.Blue.blue:7");
	fake_jvm_destroy(fake);
}

TEST(an_inlined_method_that_was_unloaded_gets_no_name)
{
	struct fake_jvm *fake = fake_jvm_create(ARCH_X86_64);

	FAKE_PUT(fake, FAKE_TINY, uint64_t, FAKE_BLUE + FAKE_CONST);
	ck_assert_str_eq(sample_body(fake, 0), UNREAD);
	expect_in_main(fake);
	fake_jvm_destroy(fake);
}

TEST(what_was_read_outlasts_the_process)
{
	struct fake_jvm *fake = fake_jvm_create(ARCH_X86_64);

	sample_body(fake, 0);
	fake->has_ended = true;
	ck_assert_str_eq(sample_body(fake, clock_now()), IN_TINY);
	expect_in_main(fake);
	fake_jvm_destroy(fake);
}

TEST(an_interpreted_frame_must_agree_with_its_method)
{
	struct fake_jvm *fake = fake_jvm_create(ARCH_X86_64);

	FAKE_PUT(fake, FAKE_CALLER_FP - 24, uint64_t, FAKE_BLUE);
	fake_set_registers(fake, FAKE_RETURN, FAKE_CALLER_SP, FAKE_CALLER_FP);
	ck_assert_str_eq(step(fake, 0, false), UNREAD);
	ck_assert_int_eq(fake->end, GO_ON);
	fake_jvm_destroy(fake);
}
