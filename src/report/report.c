// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/report.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "report/formats.h"

const struct format formats[] = {
	{ .name = "text", .extensions = { ".txt" }, .write = text_write },
	{ .name = "csv", .extensions = { ".csv" }, .write = csv_write },
	{ .name = "json", .extensions = { ".json" }, .write = json_write },
	{ .name = "folded",
	  .extensions = { ".folded", ".collapsed" },
	  .of_stacks = true,
	  .write = folded_write },
	{ .name = "pprof",
	  .extensions = { ".pb.gz", ".pprof", ".pb" },
	  .of_stacks = true,
	  .binary = true,
	  .write = pprof_write },
	{ .name = "speedscope",
	  .extensions = { ".speedscope.json", ".speedscope" },
	  .of_stacks = true,
	  .write = speedscope_write },
	{ .name = "svg",
	  .extensions = { ".svg" },
	  .of_stacks = true,
	  .compares = true,
	  .write = svg_write },
	{ 0 },
};

const struct format *format_find(const char *name, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(name);
	const char *wanted = text_trim(copy);
	struct buffer known = { 0 };

	for (const struct format *format = formats; format->name; format++)
		if (!strcasecmp(format->name, wanted))
			return format;
	for (const struct format *format = formats; format->name; format++)
		buffer_printf(&known, "%s%s", known.count ? ", " : "", format->name);
	error_usage(err, "there is no format '%s'; the formats are %s", wanted,
		    buffer_text(&known));
	vec_free(&known);
	return NULL;
}

/* The longest extension wins: ".speedscope.json" over ".json". */
const struct format *format_of_path(const char *path)
{
	const struct format *found = NULL;
	size_t longest = 0, path_length = strlen(path);

	for (const struct format *format = formats; format->name; format++) {
		for (size_t i = 0; i < ARRAY_SIZE(format->extensions) && format->extensions[i];
		     i++) {
			size_t length = strlen(format->extensions[i]);

			if (length > longest && length <= path_length &&
			    !strcasecmp(path + path_length - length, format->extensions[i])) {
				found = format;
				longest = length;
			}
		}
	}
	return found;
}

struct query report_stack_query(const struct report *report, enum key key)
{
	struct query query = report->query;
	bool has_groups = false;

	for (size_t i = 0; i < query.by.count; i++)
		has_groups |= !key_is_of_frame(query.by.at[i]);
	if (!has_groups)
		keys_add(&query.by, key);
	query.bottom_up = false;
	query.baseline = NULL;
	return query;
}

uint64_t report_count(const struct report *report, const struct tree *tree, struct amount amount)
{
	if (report->by_period)
		return amount.weight;
	return tree->type->is_interval ? (amount.weight + USEC / 2) / USEC : amount.samples;
}

const char *report_unit(const struct report *report, const struct tree *tree)
{
	if (report->by_period)
		return event_unit_name(tree->type->unit);
	return tree->type->is_interval ? "microseconds" : "samples";
}

static bool report_write_to(FILE *out, const char *name, const struct report *report,
			    struct error *err)
{
	struct report whole = *report;

	whole.view = report->view ? report->view : &views[0];
	whole.format = report->format ? report->format : &formats[0];
	whole.query.extras = (struct query_extras){ 0 };
	whole.query.opened = NULL;
	if (!whole.format->write(out, &whole))
		return error_set(err, "the report was cancelled");
	return (!fflush(out) && !ferror(out)) || error_errno(err, "cannot write %s", name);
}

bool report_write(FILE *out, const struct report *report, struct error *err)
{
	return report_write_to(out, "the report", report, err);
}

/* Takes over the stream, which may be NULL. */
static bool report_write_file(FILE *out, const char *path, const struct report *report,
			      struct error *err)
{
	struct report named = *report;

	if (!out)
		return error_errno(err, "cannot write %s", path);
	named.format = report->format ? report->format : format_of_path(path);

	bool ok = report_write_to(out, path, &named, err);

	return fclose(out) && ok ? error_errno(err, "cannot write %s", path) : ok;
}

bool report_save(const char *path, const struct report *report, struct error *err)
{
	if (!path || !strcmp(path, "-"))
		return report_write(stdout, report, err);
	return report_write_file(fopen(path, "we"), path, report, err);
}

bool report_replace(const char *path, const struct report *report, struct error *err)
{
	struct stat old;
	bool exists = !stat(path, &old);

	if (exists && !S_ISREG(old.st_mode))
		return error_set(err, "cannot write %s: it is not a regular file", path);

	/* Through a link, it is the file that is replaced, and the link stays. */
	AUTO_FREE char *real = exists ? realpath(path, NULL) : mem_strdup(path);

	if (!real || (exists && access(real, W_OK)))
		return error_errno(err, "cannot write %s", path);

	AUTO_FREE char *open = mem_printf("%s.%d.part", real, getpid());
	FILE *out = fopen(open, "wxe");

	if (!out)
		return error_errno(err, "cannot write %s", path);
	if (exists)
		fchmod(fileno(out), old.st_mode & ACCESSPERMS);
	if (report_write_file(out, path, report, err) &&
	    (!rename(open, real) || error_errno(err, "cannot write %s", path)))
		return true;
	unlink(open);
	return false;
}
