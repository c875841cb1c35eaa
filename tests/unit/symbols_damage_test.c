// SPDX-License-Identifier: GPL-2.0-or-later
/* A damaged ELF file costs its names and nothing more. */
#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/files/path.h"
#include "symbols/symbols.h"
#include "tests/unit/unit.h"

#define BASE ((uint64_t)1 << 32)

struct subject {
	struct buffer bytes;
	int fd;
	struct symbols *symbols;
	struct space *space;
};

/* A small program that every system has. */
static void subject_read(struct subject *subject)
{
	AUTO_CLOSE int fd = path_open("/bin/true");

	*subject = (struct subject){ .fd = memfd_create("damaged", MFD_CLOEXEC) };
	ck_assert(file_read_all(fd, &subject->bytes, 64 * MIB));
	ck_assert(file_write_all(subject->fd, subject->bytes.at, subject->bytes.count));
}

static void subject_map(struct subject *subject)
{
	AUTO_FREE char *path = mem_printf("/proc/self/fd/%d", subject->fd);

	subject->symbols = symbols_create(&(struct symbols_options){ ARCH_HOST, .offline = true });
	subject->space = space_create(subject->symbols, 1, NULL);
	space_map(subject->space, &(struct mapping){ BASE, subject->bytes.count, .path = path }, 0,
		  0);
}

/* Unwinds and names all over the file, and returns how many places had a name. */
static size_t subject_use(struct subject *subject, unsigned *flags)
{
	struct unwinder *unwinder = unwinder_create(subject->symbols);
	uint64_t stack[64], size = MIN(subject->bytes.count, 12 * KIB);
	struct regs regs = { .valid = UINT32_MAX };
	size_t named = 0;

	for (size_t i = 0; i < ARRAY_SIZE(stack); i++) {
		stack[i] = BASE + i * size / ARRAY_SIZE(stack);
		regs.value[i / 2] = MIB;
	}
	for (regs.pc = BASE; regs.pc < BASE + size; regs.pc += size / 40) {
		struct unwind_result result =
			unwinder_run(unwinder, subject->space,
				     &(struct unwind_input){ .regs = &regs,
							     .stack = (uint8_t *)stack,
							     .stack_size = sizeof(stack) });
		struct frame leaf = result.frames[0];

		named += !strstr(module_symbol(leaf.module, leaf.offset).name, "+0x");
		*flags = module_info(leaf.module)->flags;
	}
	unwinder_destroy(unwinder);
	space_destroy(subject->space);
	symbols_destroy(subject->symbols);
	return named;
}

static void subject_write(struct subject *subject, const void *bytes, size_t size, uint64_t at)
{
	ck_assert_int_eq(pwrite(subject->fd, bytes, size, (off_t)at), size);
}

TEST(changed_bytes)
{
	struct subject subject;
	uint64_t seed = 7;
	size_t named = 0;
	unsigned flags;

	subject_read(&subject);
	for (int round = 0; round < 40; round++) {
		size_t size = subject.bytes.count;

		subject_write(&subject, subject.bytes.at, size, 0);
		/* The headers are at both ends. */
		for (int i = 0; i < 24; i++) {
			uint64_t at = unit_random(&seed), value = unit_random(&seed);

			subject_write(&subject, &value, 1,
				      i == 0  ? at % 1024
				      : i < 6 ? size - 1 - at % 2048
					      : at % size);
		}
		subject_map(&subject);
		named += subject_use(&subject, &flags) != 0;
	}
	ck_assert_uint_gt(named, 10);
	vec_free(&subject.bytes);
}

/* The file is then rebuilt from the program headers and the tables that follow them. */
TEST(changed_bytes_without_sections)
{
	struct subject subject;
	uint64_t seed = 11;
	size_t readable = 0;
	unsigned flags;

	subject_read(&subject);
	for (int round = 0; round < 20; round++) {
		subject_write(&subject, subject.bytes.at, subject.bytes.count, 0);
		subject_write(&subject, "\0\0\0", 4, offsetof(Elf64_Ehdr, e_shnum));
		for (int i = 0; i < 24; i++) {
			uint64_t at = unit_random(&seed), value = unit_random(&seed);

			subject_write(&subject, &value, 1, sizeof(Elf64_Ehdr) + at % 2048);
		}
		subject_map(&subject);
		subject_use(&subject, &flags);
		readable += !(flags & MODULE_UNREADABLE);
	}
	ck_assert_uint_gt(readable, 0);
	vec_free(&subject.bytes);
}

TEST(cut_anywhere)
{
	struct subject subject;
	unsigned flags;

	subject_read(&subject);
	for (size_t size = subject.bytes.count - 1; size; size = size * 3 / 4) {
		ck_assert(!ftruncate(subject.fd, (off_t)size));
		subject_map(&subject);
		ck_assert_uint_eq(subject_use(&subject, &flags), 0);
		ck_assert(flags & (MODULE_UNREADABLE | MODULE_NO_SYMBOLS));
	}
	vec_free(&subject.bytes);
}

TEST(cut_after_it_was_mapped)
{
	struct subject subject;
	unsigned flags;

	subject_read(&subject);
	subject_map(&subject);
	ck_assert(!ftruncate(subject.fd, 100));
	ck_assert_uint_eq(subject_use(&subject, &flags), 0);
	ck_assert(flags & MODULE_UNREADABLE);
	vec_free(&subject.bytes);
}

/* The file is sparse. Reading one such section would end the test for lack of memory. */
TEST(enormous_sections)
{
	struct subject subject;
	uint64_t size = 2000 * GIB;
	unsigned flags;

	subject_read(&subject);

	const Elf64_Ehdr *header = (const Elf64_Ehdr *)subject.bytes.at;

	ck_assert(!ftruncate(subject.fd, (off_t)(2 * size)));
	for (size_t i = 1; i < header->e_shnum; i++)
		if (i != header->e_shstrndx)
			subject_write(&subject, &size, 8,
				      header->e_shoff + i * sizeof(Elf64_Shdr) +
					      offsetof(Elf64_Shdr, sh_size));
	subject_map(&subject);
	ck_assert_uint_eq(subject_use(&subject, &flags), 0);

	/* With a count of 0 in the file's header, the first section's size is the count. */
	size = INT32_MAX;
	subject_write(&subject, &size, 8, header->e_shoff + offsetof(Elf64_Shdr, sh_size));
	subject_write(&subject, "\0", 2, offsetof(Elf64_Ehdr, e_shnum));
	subject_map(&subject);
	ck_assert_uint_eq(subject_use(&subject, &flags), 0);
	ck_assert_uint_eq(flags & (MODULE_UNREADABLE | MODULE_NO_SYMBOLS), MODULE_NO_SYMBOLS);
	vec_free(&subject.bytes);
}
