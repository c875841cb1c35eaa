// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of guests' kernels. */
#include <inttypes.h>
#include <sys/mman.h>

#include "base/file.h"
#include "symbols/guest/guest.h"
#include "tests/unit/unit.h"

#define TEXT 0xffffffff81000000

static struct symbols *create(void)
{
	return symbols_create(&(struct symbols_options){ ARCH_X86_64, .offline = false });
}

static bool add(struct symbols *symbols, const char *vm, const char *text, struct error *err)
{
	AUTO_CLOSE int fd = memfd_create("symbols", MFD_CLOEXEC);
	AUTO_FREE char *path = mem_printf("/proc/self/fd/%d", fd);

	ck_assert(file_write_all(fd, text, strlen(text)));
	return symbols_add_guest(symbols, vm, path, err);
}

static struct frame frame_at(struct symbols *symbols, const char *vm, uint32_t pid,
			     uint64_t address)
{
	struct guest_trace trace;

	symbols_trace_guest(symbols, &(struct guest_sample){ .vm = vm, .pid = pid, .ip = address },
			    &trace);
	return (struct frame){ trace.module, address };
}

static struct symbol name(struct symbols *symbols, const char *vm, uint32_t pid, uint64_t address)
{
	struct frame frame = frame_at(symbols, vm, pid, address);

	return module_symbol(frame.module, frame.offset);
}

TEST(each_vm_gets_its_own_file_however_it_was_saved)
{
	struct symbols *symbols = create();
	struct error err;

	ck_assert(add(symbols, "web", "\xef\xbb\xbf 0x1000  T  serve \r\n\r\n10AB t next\t[mod]",
		      &err));
	ck_assert(add(symbols, NULL, "1000 T anyone\n2000 D data\n", &err));
	ck_assert(add(symbols, "77", "1000 T by_pid\n", &err));
	ck_assert_str_eq(name(symbols, "web", 1, 0x10aa).name, "serve");
	ck_assert_str_eq(name(symbols, "web", 1, 0x10ab).name, "next");
	ck_assert_str_eq(name(symbols, "db", 2, 0x1000).name, "anyone");
	ck_assert_str_eq(name(symbols, "db", 77, 0x1000).name, "by_pid");
	ck_assert_str_eq(name(symbols, "db", 2, 0xfff).name, "[guest]+0xfff");
	symbols_destroy(symbols);
}

TEST(without_a_file_the_advice_names_the_flag)
{
	struct symbols *symbols = create();
	struct frame frame = frame_at(symbols, "web", 1, TEXT + 0x1234);

	ck_assert_str_eq(module_symbol(frame.module, frame.offset).name,
			 "[guest]+0xffffffff81001234");
	ck_assert_ptr_nonnull(strstr(module_info(frame.module)->advice, "--guest-symbols"));
	symbols_destroy(symbols);
}

TEST(useless_files_are_refused)
{
	struct symbols *symbols = create();
	struct error err;

	ck_assert(!symbols_add_guest(symbols, NULL, "/nowhere/kallsyms", &err));
	ck_assert_ptr_nonnull(strstr(err.message, "/nowhere/kallsyms: No such file"));
	ck_assert(!symbols_add_guest(symbols, NULL, "/", &err));
	ck_assert(!add(symbols, NULL, "a shopping list\n", &err));
	ck_assert_ptr_nonnull(strstr(err.message, "has no guest symbols"));
	ck_assert(!add(symbols, NULL, "0000000000000000 T _stext\n", &err));
	ck_assert_ptr_nonnull(strstr(err.message, "as root"));
	symbols_destroy(symbols);
}

TEST(an_elf_file_serves_as_vmlinux)
{
	extern const char program_start[] __asm__("__executable_start");
	struct symbols *symbols = create();
	struct error err;

	ck_assert(symbols_add_guest(symbols, NULL, "/proc/self/exe", &err));
	ck_assert_str_eq(name(symbols, "a", 1, (uintptr_t)create - (uintptr_t)program_start).name,
			 "create");
	symbols_destroy(symbols);
}

enum {
	FUNCTIONS = 40000
};

/* A kernel of 16 MiB. Three functions in a thousand are known to be hot. */
static void add_system_map(struct symbols *symbols, uint64_t *starts)
{
	static const char *const hot[] = { "_raw_spin_unlock_irq", "do_syscall_64",
					   "clear_page_rep" };
	struct buffer text = { 0 };
	uint64_t seed = 3, at = TEXT;
	struct error err;

	buffer_printf(&text, "%" PRIx64 " T _stext\n", at);
	for (int i = 0; i < FUNCTIONS; i++, at += 32 + 16 * (unit_random(&seed) % 48)) {
		starts[i] = at;
		if (i % 1000 < 3)
			buffer_printf(&text, "%" PRIx64 " T %s\n", at, hot[i % 1000]);
		else
			buffer_printf(&text, "%" PRIx64 " T f%d\n", at, i);
	}
	ck_assert(add(symbols, NULL, buffer_text(&text), &err));
	vec_free(&text);
}

TEST(kaslr_is_worked_out_for_each_vm_and_never_guessed)
{
	AUTO_FREE uint64_t *starts = mem_alloc(FUNCTIONS, sizeof(*starts));
	struct symbols *symbols = create();
	uint64_t seed = 5;

	add_system_map(symbols, starts);
	for (uint32_t vm = 0; vm < 50; vm++) {
		uint64_t slide = vm ? (16 + unit_random(&seed) % 400) * 2 * MIB : 0;
		struct symbol first = name(symbols, "vm", vm, starts[500] + slide + 7);

		ck_assert(first.provisional);
		ck_assert_int_eq(!strcmp(first.name, "f500"), !slide);
		for (int i = 0; i < 200; i++) {
			uint64_t index = unit_random(&seed) % FUNCTIONS;

			name(symbols, "vm", vm,
			     starts[i % 10 ? index : index - index % 1000] + slide + i % 31);
		}

		struct symbol later = name(symbols, "vm", vm, starts[500] + slide + 7);

		ck_assert_str_eq(later.name, "f500");
		ck_assert(!later.provisional && later.start == starts[500] + slide);
	}
	symbols_destroy(symbols);
}
