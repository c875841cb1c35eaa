// SPDX-License-Identifier: GPL-2.0-or-later
/* Model-specific names on a hybrid machine, with a made-up libpfm4 that knows both core types. */
#include "capture/events/event.h"

/* After the kernel's header, so that it leaves out its own copy. */
#include <perfmon/pfmlib_perf_event.h>

#include "base/buffer.h"
#include "sysfs.h"
#include "unit.h"

static const struct {
	pfm_pmu_t pmu;
	const char *pmu_name, *name;
	uint32_t type, config;
} known[] = {
	{ PFM_PMU_INTEL_SKL, "big", "BOTH.ANY", 4, 0x11 },
	{ PFM_PMU_INTEL_SKL, "big", "BIG.ONLY", 4, 0x12 },
	{ PFM_PMU_INTEL_GLM, "little", "BOTH.ANY", 10, 0x21 },
	{ PFM_PMU_INTEL_X86_ARCH, "ix86arch", "LLC_MISSES", 4, 0x412e },
};

int pfm_initialize(void)
{
	return PFM_SUCCESS;
}

int pfm_get_os_event_encoding(const char *text, UNUSED int levels, UNUSED pfm_os_t os, void *out)
{
	pfm_perf_encode_arg_t *arg = out;

	for (arg->idx = 0; arg->idx < (int)ARRAY_SIZE(known); arg->idx++) {
		AUTO_FREE char *full =
			mem_printf("%s::%s", known[arg->idx].pmu_name, known[arg->idx].name);

		if (strcmp(text, full) != 0 && strcmp(text, known[arg->idx].name) != 0)
			continue;
		arg->attr->type = known[arg->idx].type;
		arg->attr->config = known[arg->idx].config;
		return PFM_SUCCESS;
	}
	return PFM_ERR_NOTFOUND;
}

int pfm_get_event_info(int index, UNUSED pfm_os_t os, pfm_event_info_t *info)
{
	info->pmu = known[index].pmu;
	return PFM_SUCCESS;
}

int pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].pmu != pmu)
			continue;
		info->name = known[i].pmu_name;
		info->type = PFM_PMU_TYPE_CORE;
		info->is_present = 1;
		return PFM_SUCCESS;
	}
	return PFM_ERR_NOTSUPP;
}

static void expect(const char *text, const char *want)
{
	CLEANUP(sysfs_remove) char *root = sysfs_create_hybrid();
	CLEANUP(event_list_deinit) struct event_list list = { 0 };
	struct buffer got = { 0 };
	struct error err;

	ck_assert_msg(event_list_parse(&list, text, root, &err), "%s", err.message);
	vec_for_each(group, &list.groups)
		buffer_printf(&got, "{%s %u:%llx on %u}", group->members.at->name,
			      group->members.at->attr.type,
			      (unsigned long long)group->members.at->attr.config,
			      cpuset_next(&group->cpus, 0));
	ck_assert_str_eq(buffer_text(&got), want);
	vec_free(&got);
}

TEST(each_core_type_gets_its_own_encoding)
{
	expect("BOTH.ANY:u", "{cpu_atom/BOTH.ANY/u 10:21 on 4}{cpu_core/BOTH.ANY/u 4:11 on 0}");
	expect("cpu_atom/BOTH.ANY,inv/", "{cpu_atom/BOTH.ANY,inv/ 10:800021 on 4}");
}

TEST(an_event_of_one_core_type_says_which)
{
	expect("BIG.ONLY", "{cpu_core/BIG.ONLY/ 4:12 on 0}");
}

TEST(an_architectural_event_counts_on_every_core_type)
{
	expect("LLC_MISSES",
	       "{cpu_atom/LLC_MISSES/ 10:412e on 4}{cpu_core/LLC_MISSES/ 4:412e on 0}");
}
