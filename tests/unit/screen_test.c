// SPDX-License-Identifier: GPL-2.0-or-later
/* The parts of the screen that need no terminal. */
#include "base/clock.h"
#include "tests/unit/unit.h"
#include "ui/frame/keys.h"
#include "ui/widgets/name.h"
#include "ui/frame/time_window.h"

static void assert_shortened(const char *name, int width, const char *wanted)
{
	AUTO_FREE char *text = name_shorten(name, width);

	ck_assert_str_eq(text, wanted);
}

TEST(names_lose_parameters_then_templates_then_namespaces)
{
	const char *name = "std::vector<int, std::allocator<int> >::push_back(int const&)";

	assert_shortened(name, 80, name);
	assert_shortened(name, 55, "std::vector<int, std::allocator<int> >::push_back(…)");
	assert_shortened(name, 30, "std::vector<…>::push_back(…)");
	assert_shortened(name, 14, "…push_back(…)");
	assert_shortened("Log::operator<<(char const*, int)", 20, "Log::operator<<(…)");
	assert_shortened("/usr/src/app/main.c", 12, "…app/main.c");
	assert_shortened("a_very_long_c_function.constprop.0", 16, "a_very_long_c_f…");
	assert_shortened("文字列を整える", 4, "文字列…");
	assert_shortened("main", 0, "");

	/* The function outlasts its return type, its script's path and its namespaces. */
	name = "std::enable_if<is_small<int>::value, void>::type db::sort<int>(int*, int*) const";
	assert_shortened(name, 30, "db::sort<int>(…)");
	assert_shortened("unsigned long hash_all<Key>(Key const&)", 18, "hash_all<Key>(…)");
	assert_shortened("std::ostream& io::operator<< <Point>(std::ostream&, Point)", 24,
			 "io::operator<< <…>(…)");
	assert_shortened("void* Pool::operator new<Large>(unsigned long)", 20,
			 "…operator new<…>(…)");
	name = "py::JSONDecoder.raw_decode:/usr/lib/python3.12/json/decoder.py";
	assert_shortened(name, 40, "py::JSONDecoder.raw_decode:…/decoder.py");
	assert_shortened(name, 30, "py::JSONDecoder.raw_decode");
	assert_shortened(name, 12, "…raw_decode");
	name = "JS:*render file:///srv/app/views/page.js:12:3";
	assert_shortened(name, 30, "JS:*render …/page.js:12:3");
	assert_shortened(name, 12, "JS:*render");
	assert_shortened("java.lang.String com.example.shop.Cart.describe(int, long)", 20,
			 "…Cart.describe(…)");
	assert_shortened("github.com/shop/server/cart.(*Cart).Total", 16, "…(*Cart).Total");
	assert_shortened("<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop", 30,
			 "<Vec<T,A> as Drop>::drop");
	assert_shortened("app::server::accept::{{closure}}", 20, "…accept::{{closure}}");
	assert_shortened("app::(anonymous namespace)::work(int, long) [other.c]", 20,
			 "…work(…) [other.c]");
	assert_shortened("parse_request [other.c]", 14, "parse_request");
}

TEST(no_key_means_two_things_in_one_view)
{
	for (const struct binding *binding = bindings; binding->action; binding++)
		for (unsigned scope = 1; scope <= binding->scope; scope <<= 1)
			for (const int *key = binding->keys;
			     binding->scope & scope && key < binding->keys + 8 && *key; key++)
				ck_assert_int_eq(
					keys_translate((struct press){ .key = *key }, scope).action,
					binding->action);
}

static void step_at_random(struct time_window *time_window, uint64_t *seed)
{
	int direction = unit_random(seed) % 2 ? 1 : -1;

	switch (unit_random(seed) % 8) {
	case 0:
		time_window_switch_whole(time_window);
		break;
	case 1:
		time_window_centre(time_window, unit_random(seed) % (time_window->extent.to + SEC));
		break;
	case 2:
		time_window->paused = !time_window->paused;
		break;
	case 3:
	case 4:
		time_window_resize(time_window, direction);
		break;
	default:
		time_window_move(time_window, direction);
	}
}

TEST(the_window_never_leaves_a_run_that_grows_and_evicts)
{
	struct window extent = { 0 };
	struct time_window time_window;
	uint64_t seed = 7;

	time_window_init(&time_window, false);
	for (int round = 0; round < 20000; round++) {
		extent.to += unit_random(&seed) % (100 * MSEC) + 1;
		extent.from = sub_or_zero(extent.to, 60 * SEC) / (30 * SEC) * (30 * SEC);
		time_window_follow(&time_window, extent);
		step_at_random(&time_window, &seed);

		struct window window = time_window_get(&time_window);

		if (window.from < extent.from || window.to > extent.to || window.from >= window.to)
			ck_abort_msg("round %d: the window is empty or outside", round);
	}
}

TEST(moving_reaches_both_ends_and_then_follows_again)
{
	struct time_window time_window;

	time_window_init(&time_window, false);
	time_window_follow(&time_window, (struct window){ 0, 63 * SEC });
	time_window_move(&time_window, -1);
	ck_assert_str_eq(time_window_label(&time_window).text, "00:50–01:00");
	for (int step = 0; step < 12; step++)
		time_window_move(&time_window, -1);
	ck_assert_str_eq(time_window_label(&time_window).text, "00:00–00:10");
	for (int step = 0; step < 12; step++)
		time_window_move(&time_window, 1);
	ck_assert_str_eq(time_window_label(&time_window).text, "last 10 s");
}
