// SPDX-License-Identifier: GPL-2.0-or-later
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"
#include "symbols/disasm/disassembly.h"
#include "unit.h"

enum {
	AT = 0x10000
};

static struct instruction decode(enum arch arch, const void *bytes, size_t size)
{
	struct disassembler *disassembler = disassembler_create(arch, true);
	/* So that the sanitizer sees a read past the end. */
	AUTO_FREE uint8_t *copy = mem_copy(bytes, size);
	struct instruction instruction;

	disassembler_read(disassembler, copy, size, AT, &instruction);
	disassembler_destroy(disassembler);
	return instruction;
}

#define X86(bytes) decode(ARCH_X86_64, bytes "\x90\x90\x90\x90\x90\x90\x90\x90", sizeof(bytes) + 7)
#define ARM64(word) decode(ARCH_ARM64, &(uint32_t){ word }, 4)

/* Whichever capstone this is: the right name, or the bytes. */
static void expect(struct instruction instruction, size_t size, const char *name)
{
	ck_assert_uint_eq(instruction.size, size);
	if (instruction.undecoded)
		ck_assert_int_eq(instruction.text[0], '.');
	else
		ck_assert_msg(!strncmp(instruction.text, name, strlen(name)), "%s",
			      instruction.text);
}

TEST(new_x86_instructions_are_never_taken_for_old_ones)
{
	expect(X86("\xf3\x0f\xc7\xf8"), 4, "rdpid");
	expect(X86("\x66\x0f\xae\xf1"), 4, "tpause");
	expect(X86("\xf3\x48\x0f\xae\xe9"), 5, "incssp");
	expect(X86("\xf3\x48\x0f\x1e\xc8"), 5, "rdssp");
	expect(X86("\x0f\x01\xe8"), 3, "serialize");
	expect(X86("\xc4\xe2\x7b\x4b\x04\x08"), 6, "tileloadd");
	expect(X86("\x62\xf5\x74\x48\x58\xc2"), 6, "vaddph");
	expect(X86("\x62\xf3\x7d\x20\x3f\x07\x00"), 7, "vpcmp");
	expect(X86("\x8f\xe8\x78\xc2\xc1\x05"), 6, "vprotd");
}

TEST(lengths_follow_the_prefixes)
{
	expect(X86("\x66\xb8\x01\x02"), 4, "mov");
	expect(X86("\x48\xb8\x01\x02\x03\x04\x05\x06\x07\x08"), 10, "movabs");
	expect(X86("\x67\xa1\x01\x02\x03\x04"), 6, "mov");
	expect(X86("\x66\xf7\xc1\x01\x02"), 5, "test");
	expect(X86("\xf7\xd1"), 2, "not");
	expect(X86("\xc8\x10\x00\x00"), 4, "enter");
	expect(X86("\xc5\xf8\x77"), 3, "vzeroupper");
}

/* As GNU as 2.46 assembles them. */
TEST(lengths_of_sse4a_and_apx)
{
	expect(X86("\x66\x0f\x78\xc1\x02\x01"), 6, "extrq");
	expect(X86("\xf2\x0f\x78\xd1\x02\x01"), 6, "insertq");
	expect(X86("\x0f\x78\xc3"), 3, "vmread");
	expect(X86("\xd5\x18\xb8\x88\x77\x66\x55\x44\x33\x22\x11"), 11, "movabs");
	expect(X86("\x66\xd5\x10\x81\xc1\x00\x10"), 7, "add");
	expect(X86("\xd5\xd8\xaf\xda"), 4, "imul");
	expect(X86("\x62\xf4\x1c\x18\xff\xf3"), 6, "push2");
	expect(X86("\x62\xf4\xfc\x10\x81\xc0\x00\x10\x00\x00"), 10, "add");
	expect(X86("\x62\xf4\x65\x18\x81\xc0\x00\x10"), 8, "add");
	expect(X86("\x62\xf4\xf4\x18\x24\xc3\x03"), 7, "shld");
	expect(X86("\x62\xf4\x04\x04\xf7\xc0\x00\x10\x00\x00"), 10, "ctest");
	expect(X86("\x62\xf4\x7c\x0c\xf7\xd8"), 6, "neg");
	expect(X86("\x62\xf4\x7d\x08\x66\xd8"), 6, "adcx");
	ck_assert_int_eq(X86("\xd5\x10\xff\xd4").flow, FLOW_CALL);
}

static atomic_int sorts;

/* Stands in for the C library's, and is slow enough for another thread to come in. */
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	sorts++;
	usleep(50000);
	qsort_r(base, count, size, (__compar_d_fn_t)(void (*)(void))compare, NULL);
}

static void *decode_one(void *unused)
{
	expect(X86("\x50"), 1, "push");
	return unused;
}

TEST(threads_do_not_sort_the_table_of_capstone_together)
{
	pthread_t threads[4];

	sorts = 0;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		ck_assert(!pthread_create(&threads[i], NULL, decode_one, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	ck_assert_int_le(sorts, 1);
}

TEST(a_gather_keeps_its_vector_index)
{
	ck_assert_ptr_nonnull(strstr(X86("\xc4\xe2\x6d\x90\x04\x8f").text, "rdi + ymm1*4"));
}

TEST(x86_branches)
{
	ck_assert_uint_eq(X86("\xeb\xfe").target, AT);
	ck_assert_uint_eq(X86("\x0f\x85\x00\x01\x00\x00").target, AT + 0x106);
	ck_assert_int_eq(X86("\xe8\x00\x00\x00\x00").flow, FLOW_CALL);
	ck_assert_int_eq(X86("\xff\xd0").flow, FLOW_CALL);
	ck_assert_int_eq(X86("\x3e\xff\xe1").flow, FLOW_JUMP);
	ck_assert_int_eq(X86("\xff\xc0").flow, FLOW_ON);
}

TEST(arm64_branches_and_unknown_words)
{
	ck_assert_uint_eq(ARM64(0x97ffffff).target, AT - 4);
	ck_assert_int_eq(ARM64(0x97ffffff).flow, FLOW_CALL);
	ck_assert_int_eq(ARM64(0x54ffffc1).flow, FLOW_JUMP);
	ck_assert_int_eq(ARM64(0xd63f0020).flow, FLOW_CALL); /* blr x1 */
	ck_assert_int_eq(ARM64(0xd61f0020).flow, FLOW_JUMP); /* br x1 */
	ck_assert_int_eq(ARM64(0xd65f03c0).flow, FLOW_ON);   /* ret */
	expect(ARM64(0xb8e00020), 4, "ldaddal");
	ck_assert_str_eq(ARM64(0xffffffff).text, ".inst   0xffffffff");
}

TEST(any_bytes_make_progress_and_stay_in_bounds)
{
	uint64_t seed = 5;

	for (size_t round = 0; round < 20000; round++) {
		uint64_t bytes[2] = { unit_random(&seed), unit_random(&seed) };
		size_t size = 1 + round / 2 % sizeof(bytes);
		struct instruction instruction =
			decode(round % 2 ? ARCH_ARM64 : ARCH_X86_64, bytes, size);

		ck_assert(instruction.size >= 1 && instruction.size <= size && *instruction.text);
	}
}
