// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/target/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/text.h"
#include "unit.h"

TEST(a_long_log_keeps_its_last_whole_lines)
{
	char *const command[] = { "seq", "100000", "199999", NULL };
	struct launch launch;
	struct buffer log = { 0 };
	struct error err;
	int terminal = posix_openpt(O_RDWR | O_NOCTTY), out = dup(STDOUT_FILENO);

	/* Only what would go to a terminal goes to the log. */
	ck_assert_int_ge(dup2(terminal, STDOUT_FILENO), 0);
	ck_assert(launch_prepare(&launch, command, LAUNCH_OFF_TERMINAL, &err));
	dup2(out, STDOUT_FILENO);
	ck_assert(launch_release(&launch, &err));
	while (launch.log >= 0) {
		poll(&(struct pollfd){ .fd = launch.log, .events = POLLIN }, 1, -1);
		launch_read_log(&launch, &log);
	}
	ck_assert(log.count >= 100 * KIB && log.count <= 256 * KIB);
	ck_assert_uint_eq(log.count % strlen("199999\n"), 0);
	ck_assert(text_ends_with(buffer_text(&log), "\n199999\n"));
	launch_deinit(&launch);
	vec_free(&log);
}
