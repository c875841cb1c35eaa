// SPDX-License-Identifier: GPL-2.0-or-later
/* The cache of the kernel's names: what it keeps, and which files it refuses. */
#include <fcntl.h>

#include "base/file.h"
#include "symbols/kernel/cache.h"
#include "tests/unit/unit.h"

#define CACHE ".cache/sampletop/kallsyms"

enum {
	KEY = 7
};

static char *home;

static void enter_new_home(void)
{
	home = mem_printf("%s/home-XXXXXX", file_temporary_folder());
	ck_assert(mkdtemp(home) && !chdir(home));
	setenv("HOME", home, 1);
	unsetenv("XDG_CACHE_HOME");
}

/* Fails if anything else was left there. */
static void leave_home(void)
{
	unlink(CACHE);
	rmdir(".cache/sampletop");
	rmdir(".cache");
	ck_assert(!rmdir(home));
	free(home);
}

static void save(uint64_t key)
{
	struct kernel_image image = { .text = 1, .stext = 2, .etext = 3 };

	symtab_add(&image.names, "twice", 300, 10, RANK_LOCAL, false);
	symtab_add(&image.names, "twice", 400, 10, RANK_LOCAL, false);
	symtab_add(&image.names, "whole", 100, 10, RANK_GLOBAL, false);
	symtab_add(&image.names, "whole.cold", 200, 10, RANK_LOCAL, false);
	symtab_sort(&image.names);
	kernel_cache_save(&image, key);
	symtab_deinit(&image.names);
}

static bool loads(uint64_t key)
{
	struct kernel_image image = { 0 };
	bool loaded = kernel_cache_load(&image, key);

	symtab_deinit(&image.names);
	return loaded;
}

TEST(names_come_back_from_a_private_file)
{
	struct kernel_image image = { 0 };
	struct declaration declaration;
	struct stat status;
	const char *name = NULL;

	enter_new_home();
	ck_assert(!loads(KEY));
	save(KEY);
	ck_assert(!stat(CACHE, &status) && (status.st_mode & 0777) == 0600);
	ck_assert(kernel_cache_load(&image, KEY));
	ck_assert(image.text == 1 && image.stext == 2 && image.etext == 3);
	ck_assert_str_eq(symtab_name(&image.names, symtab_find(&image.names, 305)), "twice");
	symtab_identify(&image.names, 200, &name, &declaration);
	ck_assert_str_eq(name, "whole");
	symtab_identify(&image.names, 400, &name, &declaration);
	ck_assert_uint_eq(declaration.column, 2);
	symtab_deinit(&image.names);
	leave_home();
}

TEST(another_boot_replaces_it)
{
	enter_new_home();
	save(KEY);
	ck_assert(!loads(KEY + 2) && !loads(0));
	save(KEY + 2);
	ck_assert(loads(KEY + 2) && !loads(KEY));
	leave_home();
}

TEST(a_damaged_or_cut_file_is_refused)
{
	enter_new_home();
	save(KEY);

	AUTO_CLOSE int fd = open(CACHE, O_RDWR | O_CLOEXEC);
	off_t size = lseek(fd, 0, SEEK_END);
	char byte;

	for (off_t at = 0; at < size; at++) {
		ck_assert(pread(fd, &byte, 1, at) == 1);
		ck_assert(pwrite(fd, &(char){ (char)~byte }, 1, at) == 1 && !loads(KEY));
		ck_assert(pwrite(fd, &byte, 1, at) == 1);
	}
	ck_assert(loads(KEY));
	while (size--)
		ck_assert(!ftruncate(fd, size) && !loads(KEY));
	leave_home();
}

TEST(a_shared_file_or_a_link_is_neither_read_nor_written_through)
{
	enter_new_home();
	save(KEY);
	ck_assert(!chmod(CACHE, 0620) && !loads(KEY));
	ck_assert(!chmod(CACHE, 0600) && !rename(CACHE, "other") && !symlink("../../other", CACHE));
	ck_assert(!loads(KEY));
	save(KEY + 2);
	ck_assert(loads(KEY + 2) && !rename("other", CACHE) && loads(KEY));
	leave_home();
}

/* As under sudo. A plain user cannot give a folder away, and takes root's /tmp. */
TEST(nothing_is_made_in_another_users_home)
{
	enter_new_home();
	if (chown(home, geteuid() + 1, (gid_t)-1))
		setenv("HOME", "/tmp", 1);
	save(KEY);
	ck_assert(!loads(KEY) && access(".cache", F_OK));
	leave_home();
}

TEST(only_the_kernels_own_file_has_a_key)
{
	AUTO_CLOSE int copy = file_open_temporary();

	ck_assert(!ftruncate(copy, MIB));
	ck_assert(!kernel_cache_key(copy) && !kernel_cache_key(-1));
}
