// SPDX-License-Identifier: GPL-2.0-or-later
/* What the launched command has printed. */
#include "ui/widgets/list.h"
#include "ui/frame/view.h"

struct log {
	struct list list;
	struct buffer text; /* as a terminal would have left it, without colours */
	bool scrolled;	    /* away from the end */
};

/* The bytes of a control sequence that starts here, or 0. */
static size_t sequence_length(const char *at, const char *end)
{
	const char *next = at + 2;

	if (next > end || at[0] != '\033' || at[1] != '[')
		return 0;
	while (next < end && *next >= ' ' && *next < '@')
		next++;
	return next < end ? (size_t)(next + 1 - at) : 0;
}

static bool update(void *state, struct ui_state *ui)
{
	struct log *log = state;
	const struct buffer *output = &ui->session->log;
	size_t line_start = 0;

	log->text.count = 0;
	for (size_t i = 0; i < output->count; i++) {
		const char *at = output->at + i, *end = output->at + output->count;
		size_t skipped = sequence_length(at, end);

		if (skipped)
			i += skipped - 1;
		else if (*at == '\r' && at + 1 < end && at[1] != '\n')
			log->text.count = line_start;
		else if (*at == '\t')
			buffer_printf(&log->text, "%*s",
				      8 - (int)((log->text.count - line_start) % 8), "");
		else if (*at && *at != '\r')
			buffer_add(&log->text, at, 1);
		if (*at == '\n')
			line_start = log->text.count;
	}
	return true;
}

static const char *why_empty(const struct ui_state *ui)
{
	if (ui->session->is_replay)
		return "A recording does not hold the command's output.";
	if (!(query_run(&ui->session->profile).flags & RUN_LAUNCHED) &&
	    !ui->session->command_running)
		return "There is no output: sampletop did not launch a command.";
	return "The command has printed nothing to the terminal.";
}

static void draw(void *state, struct ui_state *ui, struct area area)
{
	struct log *log = state;
	struct pen title = area_pen(area_take_top(&area, 1), 0);
	struct area measure = { .theme = area.theme, .width = area.width - 2 };
	size_t rows = (size_t)area_paragraph(measure, STYLE_PLAIN, buffer_text(&log->text));

	pen_text(&title, STYLE_HEADING, " Output of the command");
	if (!rows)
		area_explain(area, why_empty(ui));
	if (!log->scrolled)
		log->list.selected = rows;
	list_place(&log->list, rows, area);
	list_draw_scrollbar(&log->list);
	area_take_left(&area, 1);
	area_paragraph_from(area_take_left(&area, measure.width), STYLE_PLAIN,
			    buffer_text(&log->text), (int)log->list.top);
}

static bool act(void *state, struct ui_state *ui UNUSED, const struct input *input)
{
	struct log *log = state;
	bool taken = list_scroll(&log->list, input);

	log->scrolled = list_end(&log->list) < log->list.count;
	return taken;
}

static void deinit(void *state)
{
	struct log *log = state;

	vec_free(&log->text);
}

const struct ui_view log_view = {
	.title = "Output",
	.about = "The end of what the command wrote to its standard output and error.",
	.scope = SCOPE_TEXT,
	.state_size = sizeof(struct log),
	.draw = draw,
	.act = act,
	.update = update,
	.deinit = deinit,
};
