// SPDX-License-Identifier: GPL-2.0-or-later
/* The dialogue that exports the current view. */
#include "ui/frame/export.h"

#include <sys/stat.h>
#include <unistd.h>

#include "ui/frame/footer.h"
#include "ui/frame/saving.h"

enum {
	DIALOGUE_WIDTH = 100
};

void export_deinit(struct export *export)
{
	filter_deinit(&export->filter);
	filter_deinit(&export->baseline);
	free(export->command);
	free(export->recording);
}

/* Some views and formats have no way to compare. */
static void describe(struct export *export, const struct ui_state *ui)
{
	struct report *report = &export->report;
	bool compares =
		report->view->per_event && (!report->format->of_stacks || report->format->compares);
	bool is_compared = ui->has_baseline || ui->against_fast || ui->old;

	report->query.baseline = export->has_baseline && compares ? &export->baseline : NULL;
	free(export->command);
	export->command = report_command(report, export->recording);
	export->caveat = NULL;
	if (is_compared && !compares)
		export->caveat = "This leaves out the baseline.";
	else if (ui->search.text)
		export->caveat = "The text after / does not narrow an export.";
	export->replaces = false;
}

/* The recording that the command reads: the session's, or else the one that w would save. */
static void choose_recording(struct export *export, const struct session *session)
{
	export->has_file = session->path && strcmp(session->path, "-") != 0;
	free(export->recording);
	export->recording =
		export->has_file ? mem_strdup(session->path) : saving_unused_name("data");
}

static void choose_format(struct export *export, const struct format *format)
{
	AUTO_FREE char *name = saving_unused_name(format->extensions[0]);

	export->report.format = format;
	typing_set(&export->path, name);
}

void export_open(struct export *export, struct ui_state *ui, const struct ui_view *view,
		 const void *state)
{
	struct query query = ui_state_query(ui);
	const char *name = view->shape(state, &query);
	struct error ignored;

	filter_deinit(&export->filter);
	filter_deinit(&export->baseline);
	filter_copy(&export->filter, query.filter);
	filter_copy(&export->baseline, query.baseline ?: query.filter);
	export->filter.event = query_event(&query) + 1;
	if (view->own_event)
		export->filter.event = ui_state_find_event(ui, view->own_event(state));
	if (ui_state_is_live(ui))
		export->filter.to = MAX(time_window_get(&ui->time_window).to, 1);
	query.filter = &export->filter;
	export->has_baseline = query.baseline;
	query.extras = (struct query_extras){ 0 };
	export->report = (struct report){ .query = query, .view = view_find(name, &ignored) };
	choose_format(export, view == &flame_view ? format_find("svg", &ignored) : formats);
	export->report.baseline_file = ui->old ? ui->old->path : NULL;
	choose_recording(export, ui->session);
	describe(export, ui);
}

static void step_format(struct export *export, int direction)
{
	ssize_t count = 1;

	while (formats[count].name)
		count++;
	choose_format(export,
		      &formats[(export->report.format - formats + count + direction) % count]);
}

/* A leading "~/" is the home folder, as in a shell. The caller frees it. */
static char *typed_path(const struct typing *typing)
{
	AUTO_FREE char *copy = mem_strdup(typing->text);
	const char *path = text_trim(copy), *home = getenv("HOME");

	if (home && text_starts_with(path, "~/"))
		return mem_printf("%s%s", home, path + 1);
	return mem_strdup(path);
}

static bool is_recording(const char *path, const struct session *session)
{
	struct stat file, recording;

	return session && session->path && !stat(path, &file) && !stat(session->path, &recording) &&
	       file.st_dev == recording.st_dev && file.st_ino == recording.st_ino;
}

static bool write_report(struct export *export, struct ui_state *ui, struct buffer *written)
{
	AUTO_FREE char *path = typed_path(&export->path);
	struct error err = { 0 };

	if (!*path || !strcmp(path, "-")) {
		ui_state_say(ui, STYLE_WARNING, "Type a name for the file.");
		return false;
	}
	if (is_recording(path, ui->session) || is_recording(path, ui->old)) {
		ui_state_say(ui, STYLE_WARNING, "%.300s is the recording. Type another name.",
			     path);
		return false;
	}
	if (!export->replaces && !access(path, F_OK)) {
		ui_state_say(ui, STYLE_WARNING, "%.300s exists. Enter again replaces it.", path);
		export->replaces = true;
		return false;
	}
	if (!report_replace(path, &export->report, &err)) {
		ui_state_say(ui, STYLE_BAD, "%.500s", err.message);
		return false;
	}

	AUTO_FREE char *line = mem_printf("Wrote %s, as does: %s", path, export->command);
	AUTO_FREE char *safe = text_printable(line);

	ui_state_say(ui, STYLE_PLAIN, "%.500s", line);
	buffer_printf(written, "%s\n", safe);
	return true;
}

bool export_press(struct export *export, struct ui_state *ui, int key, struct buffer *written)
{
	if (key == PRESS_ESCAPE || key == PRESS_CONTROL('c'))
		return false;
	if (key == PRESS_ENTER)
		return !write_report(export, ui, written);
	if (key == '\t' || key == PRESS_RIGHT || key == PRESS_DOWN)
		step_format(export, 1);
	else if (key == PRESS_BACK_TAB || key == PRESS_LEFT || key == PRESS_UP)
		step_format(export, -1);
	else if (typing_edit(&export->path, key))
		export->report.format = format_of_path(export->path.text) ?: export->report.format;
	describe(export, ui);
	return true;
}

static void draw_formats(const struct export *export, struct pen pen)
{
	pen_text(&pen, STYLE_HEADING, "Format ");
	for (const struct format *format = formats; format->name; format++) {
		bool chosen = format == export->report.format;

		pen_printf(&pen, chosen ? STYLE_SELECTED : STYLE_PLAIN, chosen ? "[%s]" : " %s ",
			   format->name);
	}
}

void export_draw(const struct export *export, struct area area)
{
	struct area measure = { .theme = area.theme, .width = MIN(area.width - 6, DIALOGUE_WIDTH) };
	int rows = area_paragraph(measure, STYLE_PLAIN, export->command);
	struct area box = area_box(area, measure.width, rows + 6, "Export");
	struct pen pen = area_pen(box, 1);

	draw_formats(export, area_pen(box, 0));
	pen_text(&pen, STYLE_HEADING, "File    ");
	typing_draw(&export->path, &pen);
	pen = area_pen(box, 2);
	pen_text(&pen, STYLE_WARNING, export->caveat ?: "");
	pen = area_pen(box, 3);
	pen_printf(&pen, STYLE_DIM, "The same from a shell%s:",
		   export->has_file ? "" : ", once w has saved a recording");
	pen = area_pen(box, rows + 5);
	footer_draw_hint(&pen, "Tab", "next format");
	footer_draw_hint(&pen, "Enter", "write");
	footer_draw_hint(&pen, "Esc", "cancel");
	area_take_top(&box, 4);
	area_paragraph(area_take_top(&box, rows), STYLE_ACCENT, export->command);
}
