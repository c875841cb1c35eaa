// SPDX-License-Identifier: GPL-2.0-or-later
/* Reports that are cancelled, cannot be written, or are very large. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <zlib.h>

#include "base/file.h"
#include "sketch.h"
#include "unit.h"

static const struct filter everything;

static bool refuse(void *context UNUSED, double done UNUSED)
{
	return false;
}

static struct report report_of(struct sketch *sketch)
{
	return (struct report){ .query = { .profile = sketch_flush(sketch),
					   .filter = &everything } };
}

/* Moves into a new folder that holds the file "old". */
static void enter_folder(char *name)
{
	ck_assert(mkdtemp(name) && !chdir(name));

	AUTO_CLOSE int fd = open("old", O_WRONLY | O_CREAT, 0600);

	ck_assert(file_write_all(fd, "earlier", 7));
}

/* The folder can be removed only if nothing else was left there. */
static void leave_folder_as_it_was(const char *name)
{
	AUTO_FREE char *text = file_read_text("old");

	ck_assert_str_eq(text, "earlier");
	ck_assert(!unlink("old") && !rmdir(name));
}

TEST(a_cancelled_report_changes_no_file_in_any_format)
{
	char folder[] = "/tmp/sampletop-report-XXXXXX";
	struct error err;

	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main;work", 10);

	struct report report = report_of(&sketch);

	enter_folder(folder);
	report.query.progress = refuse;
	for (report.format = formats; report.format->name; report.format++) {
		ck_assert_msg(!report_replace("old", &report, &err), "%s", report.format->name);
		ASSERT_HOLDS(err.message, "cancelled");
		ck_assert(!report_replace("new", &report, &err));
	}
	leave_folder_as_it_was(folder);
}

TEST(a_report_that_does_not_fit_changes_no_file)
{
	char folder[] = "/tmp/sampletop-report-XXXXXX";
	struct rlimit usual;
	struct error err;

	SKETCH(sketch, .time = 0);
	sketch_run(&sketch, "main;work", 10);

	struct report report = report_of(&sketch);

	enter_folder(folder);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 20, usual.rlim_max });

	bool ok = report_replace("old", &report, &err);

	setrlimit(RLIMIT_FSIZE, &usual);
	ck_assert(!ok);
	ASSERT_HOLDS(err.message, "cannot write old: File too large");
	ck_assert(!report_replace(".", &report, &err));
	ASSERT_HOLDS(err.message, "not a regular file");
	leave_folder_as_it_was(folder);
}

TEST(a_pprof_that_is_compressed_in_parts_is_whole)
{
	char path[] = "/tmp/sampletop-report-XXXXXX.pb.gz", name[256];
	AUTO_CLOSE int fd = mkstemps(path, strlen(".pb.gz"));
	AUTO_FREE char *plain = mem_alloc(MIB, 1);

	SKETCH(sketch, .time = 0);
	for (int i = 0; i < 2000; i++) {
		snprintf(name, sizeof(name), "main;f%0200d", i);
		sketch_run(&sketch, name, 1);
	}

	struct report report = report_of(&sketch);

	ck_assert(report_save(path, &report, &(struct error){ 0 }));

	gzFile file = gzopen(path, "r");
	int size = gzread(file, plain, MIB);

	unlink(path);
	ck_assert_int_eq(gzclose(file), Z_OK);
	ck_assert_int_gt(size, 2000 * 200);
	ck_assert_ptr_nonnull(memmem(plain, size, name + strlen("main;"), 201));
}

TEST(the_deepest_rows_of_a_tree_give_their_depth_as_a_figure)
{
	struct buffer stack = { 0 };

	SKETCH(sketch, .time = 0);
	for (int i = 0; i <= 60; i++)
		buffer_printf(&stack, "f%d;", i);
	sketch_run(&sketch, buffer_text(&stack), 1);

	AUTO_FREE char *text = sketch_report(report_of(&sketch).query, "text", "tree");

	ASSERT_HOLDS(text, "] f60");
	ASSERT_HOLDS(text, "   f40");
	vec_free(&stack);
}
