// SPDX-License-Identifier: GPL-2.0-or-later
/* Top-down events and formulas on made-up machines, against values worked out from perf's. */
#include <math.h>

#include "base/buffer.h"
#include "capture/events/event.h"
#include "query/views/formula.h"
#include "sysfs.h"
#include "unit.h"

#define AUTO_SYSFS CLEANUP(sysfs_remove) char
#define PMUS "bus/event_source/devices/"

/* What a PMU would count for a config. A list ends with a count of 0. */
struct reading {
	uint64_t config;
	double count;
};

struct counted_group {
	const struct event_group *group;
	const struct reading *readings;
};

static double find_count(const void *context, const char *name, size_t length)
{
	const struct counted_group *counted = context;

	vec_for_each(member, &counted->group->members)
		if (strcspn(member->typed, ":") == length && !strncmp(member->typed, name, length))
			for (const struct reading *at = counted->readings; at->count != 0; at++)
				if (at->config == member->attr.config)
					return at->count;
	return NAN;
}

/* `want` has each group's leader, and its metrics in percent. */
static void expect(const char *root, const struct reading *readings, const char *want)
{
	CLEANUP(event_list_deinit) struct event_list list = { 0 };
	struct buffer got = { 0 };
	struct error err;

	if (!event_list_parse(&list, "TopDown:u", root, &err))
		buffer_printf(&got, "%.35s", err.message);
	vec_for_each(group, &list.groups) {
		buffer_printf(&got, "%s%s", got.count ? "; " : "", group->members.at->name);
		vec_for_each(member, &group->members)
			ck_assert(member->attr.exclude_kernel);
		vec_for_each(metric, &group->metrics)
			buffer_printf(
				&got, " %.1f",
				100 * formula_evaluate(metric->formula, find_count,
						       &(struct counted_group){ group, readings }));
	}
	ck_assert_str_eq(buffer_text(&got), want);
	vec_free(&got);
}

TEST(intel_p_cores_are_led_by_slots_and_e_cores_are_not)
{
	static const char *const names[] = { "retiring", "bad-spec", "fe-bound", "be-bound" };
	static const struct reading readings[] = {
		{ 0x8000, 400 }, { 0x8100, 100 }, { 0x8200, 200 },
		{ 0x8300, 300 }, { 0x70, 5 },	  { 0x71, 1 },
		{ 0x72, 6 },	 { 0x73, 8 },	  { 0 }
	};
	AUTO_SYSFS *root = sysfs_create_hybrid();

	for (unsigned i = 0; i < ARRAY_SIZE(names); i++) {
		sysfs_put(root, PMUS "cpu_core/events/topdown-%s=event=0,umask=0x8%u", names[i], i);
		sysfs_put(root, PMUS "cpu_atom/events/topdown-%s=event=0x7%u", names[i], i);
	}
	expect(root, readings,
	       "cpu_atom/topdown-retiring/u 25.0 5.0 30.0 40.0; cpu_core/slots/u 40.0 10.0 20.0 30.0");
}

TEST(amd_has_six_slots_in_zen_4_and_eight_in_zen_5)
{
	static const struct reading readings[] = { { 0x76, 1000 },	  { 0xc1, 2400 },
						   { 0x7aa, 2880 },	  { 0x1000001a0, 1200 },
						   { 0x100001ea0, 1440 }, { 0 } };
	static const char *const machines[][2] = {
		{ "0002fam0019mod0011", "ls_not_halted_cyc:u 40.0 8.0 20.0 24.0 8.0" },
		{ "0002fam001Amod0002", "ls_not_halted_cyc:u 30.0 6.0 15.0 18.0 31.0" },
		{ "0002fam0019mod0021", "this machine has no top-down events" },
		{ "0000fam0019mod0011", "this machine has no top-down events" },
	};
	AUTO_SYSFS *root = sysfs_create();

	sysfs_put(root, PMUS "cpu/type=4");
	sysfs_put(root, PMUS "cpu/format/event=config:0-7,32-35");
	sysfs_put(root, PMUS "cpu/format/umask=config:8-15");
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		sysfs_put(root, "devices/system/cpu/modalias=cpu:type:x86,ven%s:feature:,0000",
			  machines[i][0]);
		expect(root, readings, machines[i][1]);
	}
}

TEST(each_neoverse_core_gets_its_corrections)
{
	static const struct reading readings[] = { { 0x11, 1000 }, { 0x3a, 900 },  { 0x3b, 1000 },
						   { 0x3f, 3000 }, { 0x3e, 1500 }, { 0x3d, 1500 },
						   { 0x10, 10 },   { 0x8162, 20 }, { 0 } };
	static const char *const machines[][2] = {
		{ "410fd493", "cpu_cycles:u 36.0 8.0 29.0 27.0" }, /* N2 r0p3 */
		{ "410fd490", "cpu_cycles:u 54.0 10.0 9.0 27.0" }, /* N2 r0p0 */
		{ "411fd401", "cpu_cycles:u 36.0 8.0 26.0 30.0" }, /* V1 */
		{ "410fd841", "cpu_cycles:u 36.0 6.0 28.0 30.0" }, /* V3 */
		{ "410fd470", "cpu_cycles:u 36.0 4.0 30.0 30.0" }, /* any other */
	};
	AUTO_SYSFS *root = sysfs_create();

	sysfs_put(root, PMUS "armv8_pmuv3_0/type=8");
	sysfs_put(root, PMUS "armv8_pmuv3_0/cpus=0-3");
	sysfs_put(root, PMUS "armv8_pmuv3_0/format/event=config:0-15");
	sysfs_put(root, PMUS "armv8_pmuv3_0/events/stall_slot=event=0x003f");
	sysfs_put(root, PMUS "armv8_pmuv3_0/caps/slots=0x00000005");
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		sysfs_put(root, "devices/system/cpu/cpu0/regs/identification/midr_el1=0x00000000%s",
			  machines[i][0]);
		expect(root, readings, machines[i][1]);
	}
	sysfs_put(root, PMUS "armv8_pmuv3_0/caps/slots=0x00000000");
	expect(root, readings, "this machine has no top-down events");
}

static double find_seven(UNUSED const void *context, const char *name, size_t length)
{
	return length == 3 && !strncmp(name, "a-b", 3) ? 7 : NAN;
}

TEST(text_that_is_no_formula_has_no_value)
{
	static const char *const bad[] = { "",	  "1 +", "(1",		"1)",
					   "1 2", "c",	 "1 / (1 / 0)", "a-b / 0" };
	AUTO_FREE char *deep = mem_alloc(1 << 20, 1);

	ck_assert(formula_evaluate("20 - a-b - 2 * (1 + a-b) / 4", find_seven, NULL) == 9);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		ck_assert_msg(!isfinite(formula_evaluate(bad[i], find_seven, NULL)), "%s", bad[i]);
	memset(deep, '(', (1 << 20) - 1);
	ck_assert(isnan(formula_evaluate(deep, find_seven, NULL)));
}
