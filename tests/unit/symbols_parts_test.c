// SPDX-License-Identifier: GPL-2.0-or-later
/* Paths, demangling, symbol tables, expressions and the table of generated code. */
#include <dwarf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbols/elf/demangle.h"
#include "symbols/jit/formats.h"
#include "symbols/files/path.h"
#include "symbols/elf/symtab.h"
#include "tests/unit/unit.h"

static bool opens(int root, const char *path)
{
	AUTO_CLOSE int fd = path_open_inside(root, path);

	return fd >= 0;
}

TEST(paths_stay_inside_their_root_and_lead_to_regular_files)
{
	char folder[] = "/tmp/sampletop-paths-XXXXXX";
	const char *const names[] = { "file", "fifo", "inward", "outward" };
	AUTO_CLOSE int root = open(mkdtemp(folder), O_PATH);

	ck_assert(!mknodat(root, "file", S_IFREG | 0600, 0) && !mkfifoat(root, "fifo", 0600));
	ck_assert(!symlinkat("/file", root, "inward") && !symlinkat("/bin/true", root, "outward"));
	ck_assert(opens(root, "/file") && opens(root, "/inward") && opens(root, "/../../file"));
	ck_assert(!opens(root, "/outward") && !opens(root, "/../../bin/true"));
	ck_assert(!opens(root, "/fifo") && !opens(root, "/") && !opens(-1, "/dev/null"));
	ck_assert_int_lt(path_open_no_link(root, "/inward"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		unlinkat(root, names[i], 0);
	rmdir(folder);
}

TEST(demangling)
{
	static const char *const pairs[][2] = {
		{ "main", "main" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_Znwm@plt", "operator new(unsigned long)@plt" },
		{ "_D3std5stdio7writelnFiZv", "std.stdio.writeln(int)" },
		{ "_DYNAMIC", "_DYNAMIC" },
		{ "camlStdlib__List__map_482", "Stdlib.List.map" },
		{ "camlMain.fold_left_12", "Main.fold_left" },
		{ "camlMain$fun_77", "Main.fun_77" },
		{ "camlMain__$3e$3e$3d_90", "Main.>>=" },
		{ "caml_alloc_small", "caml_alloc_small" },
		{ "_Z3fooi.cold", "foo(int) [clone .cold]" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
		{ "_RNvCs1234_5crate4work", "crate::work" },
		{ "_Z99cut", "_Z99cut" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		AUTO_FREE char *name = demangle(pairs[i][0]);

		ck_assert_str_eq(name, pairs[i][1]);
	}
}

/* Each argument is a pair of the one before, so the text would take a terabyte. */
TEST(a_name_that_explodes_stays_mangled)
{
	struct buffer name = { 0 };

	buffer_printf(&name, "_Z1f1pIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		buffer_printf(&name, "S_IS%c_S%c_E", *digit, *digit);

	AUTO_FREE char *result = demangle(buffer_text(&name));

	ck_assert_str_eq(result, name.at);
	vec_free(&name);
}

static const char *name_at(const struct symtab *table, uint64_t address)
{
	return symtab_find(table, address) ? symtab_name(table, symtab_find(table, address)) : "";
}

TEST(symbols_cover_their_own_bytes_only)
{
	struct symtab table = { 0 };

	symtab_add(&table, "sizeless", 300, 1000, RANK_GLOBAL, true);
	symtab_add(&table, "__outer", 100, 100, RANK_GLOBAL, false);
	symtab_add(&table, "outer", 100, 100, RANK_WEAK, false);
	symtab_add(&table, "inner", 120, 10, RANK_LOCAL, false);
	symtab_add(&table, "label", 150, 1000, RANK_LABEL, true);
	symtab_add(&table, "last", 400, 10, RANK_LOCAL, false);
	symtab_sort(&table);
	ck_assert_str_eq(name_at(&table, 99), "");
	ck_assert_str_eq(name_at(&table, 100), "outer");
	ck_assert_str_eq(name_at(&table, 129), "inner");
	ck_assert_str_eq(name_at(&table, 160), "outer");
	ck_assert_str_eq(name_at(&table, 200), "");
	ck_assert_str_eq(name_at(&table, 399), "sizeless");
	ck_assert_str_eq(name_at(&table, 410), "");
	symtab_deinit(&table);
}

TEST(a_jitdump_moves_code_and_needs_its_magic)
{
	/* Two 32-bit fields share each word that has a shift. */
	const uint64_t words[] = { /* The header. */
				   0x4a695444 | 1ull << 32, 40, 0, 0, 0,
				   /* At time 10, "f" is loaded. */
				   0 | 64ull << 32, 10, 0, 0, 0x1000, 0x20, 1, 'f',
				   /* At time 20, it moves. */
				   1 | 64ull << 32, 20, 0, 0, 0x1000, 0x5000, 0x20, 1
	};
	AUTO_CLOSE int fd = memfd_create("dump", 0);
	struct jit_table table = { 0 };

	ck_assert(file_write_all(fd, words, sizeof(words)));
	jit_read_dump(&(struct jit_file){ .fd = fd }, &table, 30);
	ck_assert_str_eq(jit_table_find(&table, 0x501f, 25)->name, "f");
	ck_assert_int_eq(pwrite(fd, "x", 1, 0), 1);
	jit_read_dump(&(struct jit_file){ .fd = fd }, &table, 30);
	ck_assert_uint_eq(table.functions.count, 2);
	jit_table_deinit(&table);
}

TEST(generated_code_is_found_by_time)
{
	struct jit_table table = { 0 };

	jit_table_add(&table, (struct jit_function){ 0x1000, 0x2000, 10, .name = "old" });
	jit_table_add(&table, (struct jit_function){ 0x1800, 0x100, 20, .name = "new" });
	ck_assert_str_eq(jit_table_find(&table, 0x1810, 5)->name, "old");
	ck_assert_str_eq(jit_table_find(&table, 0x1810, 19)->name, "old");
	ck_assert_str_eq(jit_table_find(&table, 0x1810, 20)->name, "new");
	ck_assert_str_eq(jit_table_find(&table, 0x2fff, 20)->name, "old");
	ck_assert_ptr_null(jit_table_find(&table, 0x3000, 20));
	ck_assert_str_eq(jit_table_find_generation(&table, 0x1810, 1)->name, "old");
	jit_table_deinit(&table);
}

TEST(replaced_code_is_forgotten_and_living_code_is_not)
{
	struct jit_table table = { 0 };

	jit_table_add(&table, (struct jit_function){ 0x100, 0x10, 0, .name = "stays" });
	for (uint64_t i = 0; i < 200000; i++)
		jit_table_add(&table, (struct jit_function){ 0x10000 + i % 500 * 64, 64,
							     i * 10 * MSEC, .name = "goes" });
	ck_assert_uint_le(table.arena.size, 2 * MIB);
	ck_assert_str_eq(jit_table_find(&table, 0x108, UINT64_MAX)->name, "stays");
	jit_table_deinit(&table);
}

static void *rename_back_and_forth(void *root)
{
	while (!renameat(*(int *)root, "a", *(int *)root, "b") &&
	       !renameat(*(int *)root, "b", *(int *)root, "a"))
		pthread_testcancel();
	return NULL;
}

TEST(a_path_through_a_parent_opens_while_other_files_are_renamed)
{
	char folder[] = "/tmp/sampletop-paths-XXXXXX";
	AUTO_CLOSE int root = open(mkdtemp(folder), O_PATH);
	unsigned failures = 0;
	pthread_t renamer;

	ck_assert(!mknodat(root, "file", S_IFREG | 0600, 0) && !mkdirat(root, "lib", 0700) &&
		  !mkdirat(root, "a", 0700));
	ck_assert(!pthread_create(&renamer, NULL, rename_back_and_forth, &root));
	for (int i = 0; i < 20000; i++)
		failures += !opens(root, "/lib/../file");
	pthread_cancel(renamer);
	pthread_join(renamer, NULL);
	ck_assert(!unlinkat(root, "file", 0) && !unlinkat(root, "lib", AT_REMOVEDIR) &&
		  !unlinkat(root, "a", AT_REMOVEDIR) && !rmdir(folder));
	ck_assert_uint_eq(failures, 0);
}
