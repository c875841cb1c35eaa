// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/cpuset.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/input.h"
#include "base/map.h"
#include "base/proc.h"
#include "base/text.h"
#include "tests/unit/unit.h"

TEST(a_map_agrees_with_an_array)
{
	uint64_t seed = 1, model[300] = { 0 };
	struct map map = { 0 };

	for (int step = 0; step < 20000; step++) {
		uint64_t key = unit_random(&seed) % ARRAY_SIZE(model);
		uint64_t value = unit_random(&seed) % 3;

		if (value)
			map_put(&map, key << 40, value);
		else
			ck_assert_uint_eq(map_remove(&map, key << 40), model[key]);
		model[key] = value;
	}
	for (uint64_t key = 0; key < ARRAY_SIZE(model); key++)
		ck_assert_uint_eq(map_get(&map, key << 40), model[key]);
	map_deinit(&map);
}

TEST(varints_come_back_and_a_cut_one_fails)
{
	for (unsigned bits = 0; bits < 64; bits++) {
		struct buffer bytes = { 0 };

		buffer_varint(&bytes, UINT64_MAX >> bits);

		struct cursor whole = cursor_over(bytes.at, bytes.count);
		struct cursor cut = cursor_over(bytes.at, bytes.count - 1);

		ck_assert_uint_eq(cursor_varint(&whole), UINT64_MAX >> bits);
		ck_assert(!whole.failed && !whole.left);
		cursor_varint(&cut);
		ck_assert(cut.failed);
		vec_free(&bytes);
	}
}

TEST(a_cursor_refuses_sizes_that_overflow)
{
	struct cursor cursor = cursor_over("12345678", 8);

	ck_assert_ptr_null(cursor_take_array(&cursor, (uint64_t)1 << 61, 8));
	ck_assert(cursor.failed);
}

TEST(cpu_lists_read_as_people_type_them)
{
	struct cpuset set = { 0 };
	struct error err;

	ck_assert(cpuset_parse(&set, " 8, 0-2 3\r\n", &err));

	AUTO_FREE char *text = cpuset_format(&set);

	ck_assert_str_eq(text, "0-3,8");
	ck_assert(!cpuset_parse(&set, "3-1", &err));
	ck_assert(!cpuset_parse(&set, "0-99999999999", &err));
	ck_assert(!cpuset_parse(&set, "one", &err));
}

TEST(durations_and_sizes_take_units_in_any_case)
{
	struct error err;
	uint64_t value;

	ck_assert(text_parse_duration("-d", " 0.25 ", &value, &err) && value == 250 * MSEC);
	ck_assert(text_parse_duration("-d", "10m", &value, &err) && value == 600 * SEC);
	ck_assert(text_parse_duration("-d", "5 MS", &value, &err) && value == 5 * MSEC);
	ck_assert(text_parse_size("-s", "1.5 mib", &value, &err) && value == 1536 * KIB);
	ck_assert(!text_parse_duration("-d", "nan", &value, &err) && err.usage);
	ck_assert(!text_parse_duration("-d", "1e30", &value, &err));
	ck_assert(!text_parse_size("-s", "-1k", &value, &err));
	ck_assert(!text_parse_number("-n", "-1", 0, UINT64_MAX, &value, &err));
}

TEST(printable_text_has_no_controls_and_no_broken_bytes)
{
	AUTO_FREE char *text = text_printable("a\033[2J\n\xff\xc2\x9b caf\xc3\xa9");

	ck_assert_str_eq(text, "a\\x1b[2J\\x0a\\xff\\xc2\\x9b caf\xc3\xa9");
}

TEST(files_that_are_endless_or_full_fail_with_the_cause)
{
	AUTO_CLOSE int fd = open("/dev/full", O_RDWR);
	struct buffer bytes = { 0 };

	ck_assert(!file_read_all(fd, &bytes, MIB) && errno == EFBIG);
	ck_assert(!file_write_all(fd, "x", 1) && errno == ENOSPC);
	vec_free(&bytes);
}

TEST(a_process_that_is_gone_has_no_facts)
{
	struct pid_list threads = { 0 };
	struct proc_stat stat;

	proc_list(INT32_MAX, &threads);
	ck_assert_uint_eq(threads.count, 0);
	ck_assert(!proc_read_stat(INT32_MAX, 0, &stat));
	ck_assert_int_eq(proc_status_number(INT32_MAX, "Tgid"), -1);
}

static struct input input_of(int fd)
{
	AUTO_FREE char *path = mem_printf("/proc/self/fd/%d", fd);
	struct input input;
	struct error err;

	ck_assert_msg(input_open(&input, path, &err), "%s", err.message);
	return input;
}

TEST(a_file_with_no_lock_is_followed_while_it_is_fresh)
{
	AUTO_CLOSE int fd = memfd_create("input", 0);
	CLEANUP(input_close) struct input input = input_of(fd);
	struct error err;

	input.follow = true;
	ck_assert(!futimens(fd, NULL));
	ck_assert_int_eq(input_need(&input, 1, &err), INPUT_WAIT);
	ck_assert(!futimens(fd, (struct timespec[2]){ { .tv_sec = 1 }, { .tv_sec = 1 } }));
	ck_assert_int_eq(input_need(&input, 1, &err), INPUT_END);
}

TEST(a_pipe_that_cannot_be_copied_names_the_folder)
{
	struct error err;
	int ends[2];

	ck_assert(!pipe(ends) && file_write_all(ends[1], "x", 1));

	CLEANUP(input_close) struct input input = input_of(ends[0]);

	setenv("TMPDIR", "/no/such", 1);
	ck_assert(input_await(&input, 1, &err) && !input_spool(&input, &err));
	ck_assert(strstr(err.message, "/no/such (TMPDIR): No such file"));
}

TEST(a_read_that_fails_is_no_end)
{
	struct input input;
	struct error err;

	/* Nothing is mapped at its start. */
	ck_assert(input_open(&input, "/proc/self/mem", &err));
	ck_assert_int_eq(input_need(&input, 1, &err), INPUT_FAILED);
	ck_assert_int_eq(err.number, EIO);
	input_close(&input);
}
