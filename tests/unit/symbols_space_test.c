// SPDX-License-Identifier: GPL-2.0-or-later
/* Address spaces, and the life of modules. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "symbols/space.h"
#include "tests/unit/unit.h"

#define PAGE ((uint64_t)4096)

static struct symbols *create(bool offline)
{
	return symbols_create(&(struct symbols_options){ ARCH_HOST, .offline = offline });
}

static void map(struct space *space, uint64_t page, uint64_t pages, const char *path)
{
	space_map(space, &(struct mapping){ page * PAGE, pages * PAGE, .path = path }, 0, 0);
}

static const char *path_at(struct space *space, uint64_t page)
{
	return module_info(space_frame(space, page * PAGE, 0).module)->path;
}

TEST(random_mappings_agree_with_a_table_of_pages)
{
	struct symbols *symbols = create(true);
	struct space *space = space_create(symbols, 1, NULL);
	uint64_t seed = 1, owner[300] = { 0 }, first[300] = { 0 };

	for (uint64_t round = 1; round < 2000; round++) {
		uint64_t page = unit_random(&seed) % 280, pages = 1 + unit_random(&seed) % 20;
		AUTO_FREE char *path = mem_printf("/nowhere/%d", (int)round);

		map(space, page, pages, path);
		for (uint64_t i = page; i < page + pages; i++) {
			owner[i] = round;
			first[i] = page;
		}
		symbols_collect(symbols);
		for (uint64_t i = 0; i < ARRAY_SIZE(owner); i++) {
			struct frame frame = space_frame(space, i * PAGE + 5, 0);

			if (owner[i] ? strtoull(basename(frame.module->path), NULL, 10) !=
						       owner[i] ||
					       frame.offset != (i - first[i]) * PAGE + 5
				     : frame.module->info.kind != MODULE_UNKNOWN)
				ck_abort_msg("page %d in round %d", (int)i, (int)round);
		}
	}
	space_destroy(space);
	symbols_destroy(symbols);
}

TEST(a_child_has_mappings_of_its_own)
{
	struct symbols *symbols = create(true);
	struct space *parent = space_create(symbols, 1, NULL);

	map(parent, 1, 2, "/nowhere/a (deleted)");
	map(parent, 5, 1, "//anon");

	struct space *child = space_fork(parent, 2);

	map(child, 2, 1, "/nowhere/b");
	ck_assert_str_eq(path_at(parent, 2), "/nowhere/a");
	space_destroy(parent);
	symbols_collect(symbols);
	ck_assert_str_eq(path_at(child, 1), "/nowhere/a");
	ck_assert_str_eq(path_at(child, 2), "/nowhere/b");
	ck_assert_str_eq(path_at(child, 5), "[jit]");
	space_destroy(child);
	symbols_destroy(symbols);
}

TEST(a_file_with_another_identity_gives_no_names)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	struct mapping wrong[] = {
		{ PAGE, PAGE, .path = self, .inode = 1 },
		{ PAGE, PAGE, .path = self, .build_id = { 1 }, .build_id_size = 20 },
	};
	struct symbols *symbols = create(true);
	struct space *space = space_create(symbols, 1, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
		space_map(space, &wrong[i], 0, 0);

		const struct module_info *info = module_info(space_frame(space, PAGE, 0).module);

		ck_assert(info->flags & MODULE_UNREADABLE);
		ck_assert_ptr_nonnull(strstr(info->advice, "not the one that ran"));
	}
	space_destroy(space);
	symbols_destroy(symbols);
}

/* As after dlclose(), which nothing reports. Our own memory stands for the process's. */
TEST(generated_code_where_a_library_was_does_not_get_its_names)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	size_t size = 4 * MIB;
	AUTO_FREE char *memory = memset(mem_alloc(size, 1), 0xcc, size);
	struct mapping mapping = { (uintptr_t)memory, size, .path = self };
	struct symbols *symbols = create(false);
	struct space *space = space_create(symbols, (uint32_t)getpid(), NULL);

	space_map(space, &mapping, (uint32_t)getpid(), 0);
	mapping.path = "//anon";
	space_map(space, &mapping, (uint32_t)getpid(), 0);
	for (uint64_t at = 0; at < size; at += PAGE)
		ck_assert(space_frame(space, mapping.start + at, 0).module->info.kind ==
			  MODULE_JIT);
	space_destroy(space);
	symbols_destroy(symbols);
}

static size_t count_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	size_t count = 0;

	while (folder && readdir(folder))
		count++;
	if (folder)
		closedir(folder);
	return count;
}

static bool is_open(const char *path)
{
	char link[32], target[PATH_MAX];

	for (int fd = 0; fd < 256; fd++) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);

		ssize_t length = readlink(link, target, sizeof(target) - 1);

		target[MAX(length, 0)] = '\0';
		if (!strcmp(target, path) && !(fcntl(fd, F_GETFL) & O_PATH))
			return true;
	}
	return false;
}

TEST(a_file_that_was_opened_early_can_be_deleted)
{
	char path[] = "/tmp/sampletop-early-XXXXXX";
	int copy = mkstemp(path);
	AUTO_CLOSE int program = open("/bin/true", O_RDONLY);
	struct mapping mapping = { PAGE, PAGE, .path = path };
	struct symbols *symbols = create(false);
	struct space *space = space_create(symbols, 1, NULL);

	ck_assert_int_gt(sendfile(copy, program, NULL, 16 * MIB), 0);
	close(copy);
	symbols_preopen(symbols, &mapping, 0);
	/* Requests are served in order, so this one shows that the first is done. */
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);

	symbols_preopen(symbols, &(struct mapping){ PAGE, PAGE, .path = self }, 0);
	while (!is_open(self))
		usleep(1000);
	unlink(path);
	space_map(space, &mapping, 0, 0);
	ck_assert(!(space_frame(space, PAGE, 0).module->info.flags & MODULE_UNREADABLE));
	space_destroy(space);
	symbols_destroy(symbols);
}

/* Each spelling of the path is another module. */
static char *spell_own_path(size_t number)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	struct buffer path = { 0 };

	for (int bit = 0; bit < 16; bit++)
		buffer_printf(&path, number >> bit & 1 ? "/." : "/");
	buffer_printf(&path, "%s", self);
	return buffer_text(&path);
}

TEST(modules_and_descriptors_stay_bounded_over_many_processes)
{
	struct symbols *symbols = create(false);
	size_t before = count_descriptors();

	for (size_t i = 0; i < 3000; i++) {
		struct space *space = space_create(symbols, (uint32_t)getpid(), NULL);
		AUTO_FREE char *path = spell_own_path(i);

		map(space, 1, 1, path);
		map(space, 2, 1, "//anon");
		space_frame(space, 2 * PAGE, i);
		space_destroy(space);
		if (i % 100 == 99)
			symbols_collect(symbols);
	}
	ck_assert_uint_le(symbols->modules.count, 100);
	ck_assert_uint_le(count_descriptors(), before + 100);
	symbols_destroy(symbols);
	ck_assert_uint_eq(count_descriptors(), before);
}

TEST(files_beyond_the_budget_of_descriptors_are_opened_again)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = 256;
	setrlimit(RLIMIT_NOFILE, &limit);

	struct symbols *symbols = create(false);
	struct space *space = space_create(symbols, 1, NULL);

	for (size_t i = 0; i < 1000; i++) {
		AUTO_FREE char *path = spell_own_path(i);

		map(space, i, 1, path);
	}
	ck_assert_uint_le(count_descriptors(), 100);

	struct module *module = space_frame(space, 999 * PAGE, 0).module;
	extern const char program_start[] __asm__("__executable_start");

	ck_assert_str_eq(
		module_symbol(module, (uintptr_t)count_descriptors - (uintptr_t)program_start).name,
		"count_descriptors");
	space_destroy(space);
	symbols_destroy(symbols);
}

static void write_map(int fd, const char *text, time_t age)
{
	struct timespec date = { time(NULL) - age, age ? 0 : UTIME_NOW };

	ck_assert_int_eq(pwrite(fd, text, strlen(text), 0), strlen(text));
	futimens(fd, (struct timespec[]){ date, date });
}

static struct symbol name_now(struct space *space, uint64_t address)
{
	struct frame frame = space_frame(space, address, clock_now() + 1);

	return module_symbol(frame.module, frame.offset);
}

TEST(a_jit_map_is_followed_as_it_is_written_and_rewritten)
{
	AUTO_FREE char *path = mem_printf("/tmp/perf-%d.map", getpid());
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	struct symbols *symbols = create(false);
	struct space *space = space_create(symbols, (uint32_t)getpid(), NULL);

	write_map(fd, "1000 10 stale\n", 3600);
	map(space, 1, 1, "//anon");

	const struct module_info *info = module_info(space_frame(space, PAGE, 0).module);

	ck_assert(name_now(space, 0x1004).provisional);
	ck_assert_ptr_nonnull(strstr(info->advice, "older than the process"));
	write_map(fd, "0x1000  0x10  a b \r\n\nrubbish\n1010 10 half", 0);
	ck_assert_str_eq(name_now(space, 0x1004).name, "a b");
	unlink(path);
	ck_assert_str_eq(info->advice, "");
	ck_assert_str_eq(name_now(space, 0x1014).name, "half");
	ck_assert(name_now(space, 0x1014).provisional);
	write_map(fd, "1010 10 written anew\n1020 10 and longer than it was\n", 0);
	ck_assert_str_eq(name_now(space, 0x1014).name, "written anew");
	space_destroy(space);
	symbols_destroy(symbols);
}
