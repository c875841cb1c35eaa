// SPDX-License-Identifier: GPL-2.0-or-later
#include "ui/widgets/moment_pane.h"

#include "base/clock.h"
#include "ui/widgets/lane.h"
#include "ui/widgets/name.h"

enum {
	MIN_ROWS = 9,	/* below which there is no pane */
	FLOW_NAME = 36, /* the most that a frame takes in a line of several */
	MODULE_ROOM = 12,
};

struct area moment_pane_take(struct area *area, bool large)
{
	if (area->height < MIN_ROWS)
		return area_take_bottom(area, 0);
	return area_take_bottom(area, large ? area->height * 3 / 5 : CLAMP(area->height / 4, 3, 7));
}

void moment_pane_point(const struct moment *moment, struct ui_state *ui)
{
	const struct moment_stack *stack = &moment->stack;
	const struct moment_frame *own = stack->frames.count ? &stack->frames.at[stack->own] : NULL;

	ui_state_point(ui, own ? own->function : NULL, own ? own->module : NULL);
	ui->has_waker = moment->waker.is_task;
}

static enum style frame_style(const struct moment_stack *stack, size_t index)
{
	return index == stack->own ? STYLE_BOLD : name_style(stack->frames.at[index].kind);
}

/* From the frame that its own function called: what lies below that is the mechanism. */
static void draw_flow(const struct moment_stack *stack, struct pen pen, struct area more)
{
	for (size_t i = sub_or_zero(stack->own, 1); i < stack->frames.count; i++) {
		AUTO_FREE char *name = name_shorten(stack->frames.at[i].function, FLOW_NAME);
		bool is_last = i + 1 == stack->frames.count;

		if (draw_width(pen.theme, name) + 3 * !is_last > pen_room(&pen) && more.height) {
			pen = area_pen(area_take_top(&more, 1), 0);
			pen_skip(&pen, 2);
		}
		pen_text(&pen, frame_style(stack, i), name);
		if (!is_last || stack->is_cut)
			pen_text(&pen, STYLE_DIM, is_last ? " ‹ [truncated]" : " ‹ ");
	}
}

/* If not all fit, the innermost of the kernel's frames go first. */
static void draw_list(const struct moment_stack *stack, struct area area)
{
	size_t first = MIN(sub_or_zero(stack->frames.count, (size_t)area.height),
			   sub_or_zero(stack->own, (size_t)area.height / 3));

	for (size_t i = first; i < stack->frames.count && area.height; i++) {
		const struct moment_frame *frame = &stack->frames.at[i];
		struct pen pen = area_pen(area_take_top(&area, 1), 0);

		if (!area.height && i + 1 < stack->frames.count) {
			pen_printf(&pen, STYLE_DIM, "and %zu more", stack->frames.count - i);
			break;
		}
		name_draw(&pen, frame_style(stack, i), frame->function, frame->inlined ? 4 : 0);
		pen_text(&pen, STYLE_INLINED, frame->inlined ? " [i]" : "");
		if (pen_room(&pen) >= MODULE_ROOM)
			pen_printf(&pen, STYLE_DIM, "  %s", site_module_name(frame->module));
	}
}

static void draw_title(const struct moment *moment, struct pen *pen)
{
	uint64_t length = moment->when.to - moment->when.from;
	int decimals = CLAMP(time_window_decimals(length / 10), 3, 6);

	pen_printf(pen, STYLE_BOLD, " %s ", moment->thread);
	if (moment->state != SPAN_RUNNING) {
		pen_printf(pen, lane_state_style(moment->state), "%s %s%s ",
			   moment->state == WAIT_UNKNOWN ? "wait" : span_state_name(moment->state),
			   moment->is_whole ? "" : "at least ", text_duration(length).text);
		pen_printf(pen, STYLE_PLAIN, "from %s ",
			   time_window_clock(moment->when.from, decimals).text);
		return;
	}
	pen_text(pen, lane_state_style(SPAN_RUNNING), "running ");
	if (moment->samples > 1)
		pen_printf(pen, STYLE_PLAIN, "top stack: %s samples ",
			   text_count(moment->samples).text);
	else
		pen_printf(pen, STYLE_PLAIN, "sample at %s ",
			   time_window_clock(moment->when.to, 6).text);
	if (moment->samples == 1 && moment->cpu != CPU_NONE)
		pen_printf(pen, STYLE_PLAIN, "on CPU %u ", moment->cpu);
}

static void draw_waker(const struct moment *moment, struct area area, bool large)
{
	struct pen pen = area_pen(area_take_top(&area, 1), 0);
	uint64_t delay = sub_or_zero(moment->when.to, moment->waker.time);

	pen_text(&pen, STYLE_HEADING, "woken by ");
	pen_text(&pen, STYLE_KEY,
		 moment->waker.is_task ? moment->waker.thread : moment->waker.name);
	if (delay >= MSEC || large)
		pen_printf(&pen, STYLE_PLAIN, ", ran %s later", text_duration(delay).text);
	pen_skip(&pen, 2);
	if (large)
		draw_list(&moment->waker.stack, area);
	else if (moment->waker.is_task)
		draw_flow(&moment->waker.stack, pen, area);
}

void moment_pane_draw(const struct moment *moment, const char *otherwise, struct area area,
		      bool large)
{
	struct pen rule = area_pen(area_take_top(&area, 1), 0);

	pen_text(&rule, STYLE_FAINT, " ─");
	if (moment->found)
		draw_title(moment, &rule);
	pen_repeat(&rule, pen_room(&rule), STYLE_FAINT, "─");
	area_take_left(&area, 1);
	if (!moment->found) {
		area_paragraph(area, STYLE_DIM, otherwise);
		return;
	}
	if (moment->waker.name && large) {
		struct area own = area_take_left(&area, area.width / 2 - 1);

		area_take_left(&area, 1);
		draw_waker(moment, area, true);
		area = own;
	} else if (moment->waker.name) {
		draw_waker(
			moment,
			area_take_bottom(&area, moment->waker.is_task ? (area.height + 1) / 2 : 1),
			false);
	}
	if (!moment->stack.frames.count) {
		area_paragraph(area, STYLE_DIM, "No stack was recorded.");
	} else if (large) {
		draw_list(&moment->stack, area);
	} else {
		struct pen first = area_pen(area_take_top(&area, 1), 0);

		draw_flow(&moment->stack, first, area);
	}
}
