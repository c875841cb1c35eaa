/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * <linux/perf_event.h>, with the parts of the ABI that the headers of Linux 5.10 lack. An
 * enumerator cannot be tested for, so a macro of the same value always stands in for it.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERF_COUNT_SW_CGROUP_SWITCHES 11     /* Linux 5.13 */
#define PERF_SAMPLE_WEIGHT_STRUCT (1U << 24) /* 5.12 */
#define PERF_FORMAT_LOST (1U << 4)	     /* 6.0 */
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32 /* 5.13 */
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14) /* 5.12 */
#endif

/* attr->build_id, of 5.12: bit 34 of the flags that follow read_format. */
static inline void perf_attr_set_build_id(struct perf_event_attr *attr, bool wanted)
{
	uint64_t *flags =
		(uint64_t *)((char *)attr + offsetof(struct perf_event_attr, read_format)) + 1;

	*flags = (*flags & ~(1ULL << 34)) | (uint64_t)wanted << 34;
}
