// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perfdata/feature.h"

#include <stdio.h>
#include <xxhash.h>

#include "base/cpuset.h"
#include "base/text.h"
#include "capture/events/pmu.h"

/* The kernel's mapping has the name of a symbol after this. */
#define KERNEL_PATH "[kernel.kallsyms]"
#define MISC_BUILD_ID_SIZE (1 << 15)

enum {
	CORE_TYPE_LIMIT = 8,
	ARGUMENT_LIMIT = 1 << 16,
	BUILD_ID_LIMIT = 1 << 20
};

/* A string with its padded length before it. */
static const char *take_text(struct cursor *bytes)
{
	struct cursor text = cursor_split(bytes, cursor_u32(bytes));

	return cursor_string(&text);
}

static void replace_text(char **text, struct cursor *bytes)
{
	free(*text);
	*text = mem_strndup(take_text(bytes), NAME_MAX_BYTES);
}

static uint64_t path_key(const char *path)
{
	return XXH3_64bits(path, text_starts_with(path, KERNEL_PATH) ? strlen(KERNEL_PATH)
								     : strlen(path));
}

/* Before Linux 5.11 no size was stored, and a shorter id was padded with zeros. */
static uint8_t build_id_size(const uint8_t *id, uint16_t misc)
{
	static const uint8_t zeros[BUILD_ID_MAX];

	if (misc & MISC_BUILD_ID_SIZE)
		return MIN(id[BUILD_ID_MAX], BUILD_ID_MAX);
	for (unsigned size = 0; size < BUILD_ID_MAX; size += 8)
		if (!memcmp(id + size, zeros, BUILD_ID_MAX - size))
			return (uint8_t)size;
	return BUILD_ID_MAX;
}

static void read_build_ids(struct perfdata_header *header, struct cursor *bytes)
{
	while (bytes->left && header->build_ids.count < BUILD_ID_LIMIT) {
		struct perfdata_record record = perfdata_record_take(bytes);
		unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;

		cursor_take(&record.body, sizeof(uint32_t)); /* the machine's pid */

		const uint8_t *id = cursor_take(&record.body, BUILD_ID_MAX + 4);
		uint64_t key = path_key(cursor_string(&record.body));

		bytes->failed |= record.body.failed;
		if (record.body.failed || mode >= PERF_RECORD_MISC_GUEST_KERNEL)
			continue;

		struct mapping *known = mem_new(struct mapping);

		known->build_id_size = build_id_size(id, record.misc);
		memcpy(known->build_id, id, known->build_id_size);
		free(map_get_pointer(&header->build_ids, key));
		map_put_pointer(&header->build_ids, key, known);
	}
}

void perfdata_feature_identify(const struct perfdata_header *header, struct mapping *mapping)
{
	const struct mapping *known = map_get_pointer(&header->build_ids, path_key(mapping->path));

	if (!known || mapping->build_id_size)
		return;
	mapping->build_id_size = known->build_id_size;
	memcpy(mapping->build_id, known->build_id, sizeof(known->build_id));
}

static void read_host(struct perfdata_header *header, struct cursor *bytes)
{
	replace_text(&header->host, bytes);
}

static void read_kernel(struct perfdata_header *header, struct cursor *bytes)
{
	replace_text(&header->kernel, bytes);
}

static void read_version(struct perfdata_header *header, struct cursor *bytes)
{
	replace_text(&header->version, bytes);
}

static void read_cpu_model(struct perfdata_header *header, struct cursor *bytes)
{
	replace_text(&header->cpu_model, bytes);
}

static void read_arch(struct perfdata_header *header, struct cursor *bytes)
{
	const char *name = take_text(bytes);

	if (!strcmp(name, "x86_64"))
		header->arch = ARCH_X86_64;
	else if (!strcmp(name, "aarch64") || !strcmp(name, "arm64"))
		header->arch = ARCH_ARM64;
	else if (*name == 'i' && text_ends_with(name, "86"))
		header->arch = ARCH_I386;
	else
		header->arch = text_starts_with(name, "arm") ? ARCH_ARM32 : ARCH_UNKNOWN;
}

static void read_cpu_count(struct perfdata_header *header, struct cursor *bytes)
{
	uint32_t count = cursor_u32(bytes);

	header->cpus.count = 0;
	vec_extend(&header->cpus, MIN(count, CPUSET_MAX));
}

static void read_arguments(struct perfdata_header *header, struct cursor *bytes)
{
	for (uint32_t count = cursor_u32(bytes);
	     count && bytes->left && header->arguments.count < ARGUMENT_LIMIT; count--)
		replace_text(vec_extend(&header->arguments, 1), bytes);
}

static void read_event_names(struct perfdata_header *header, struct cursor *bytes)
{
	uint32_t count = cursor_u32(bytes), attr_size = cursor_u32(bytes);

	for (size_t i = 0; i < MIN(count, header->events.count); i++) {
		cursor_take(bytes, attr_size);

		uint32_t ids = cursor_u32(bytes);

		replace_text(&header->events.at[i].name, bytes);
		cursor_take_array(bytes, ids, sizeof(uint64_t));
	}
}

/* Two lists of siblings, and then, from Linux 4.4 on, each CPU's core and socket. */
static void read_topology(struct perfdata_header *header, struct cursor *bytes)
{
	for (int list = 0; list < 2; list++)
		for (uint32_t count = cursor_u32(bytes); count && !bytes->failed; count--)
			take_text(bytes);
	vec_for_each(cpu, &header->cpus) {
		bool is_there = bytes->left >= 2 * sizeof(uint32_t);

		cpu->core = is_there ? cursor_u32(bytes) : (uint32_t)(cpu - header->cpus.at);
		cpu->socket = is_there ? cursor_u32(bytes) : 0;
	}
}

static void read_core_types(struct perfdata_header *header, struct cursor *bytes)
{
	uint32_t count = cursor_u32(bytes);

	for (size_t i = 0; i < MIN(count, CORE_TYPE_LIMIT); i++) {
		const char *type = pmu_core_type(take_text(bytes));
		struct cpuset set = { 0 };
		struct error ignored;

		if (!cpuset_parse(&set, take_text(bytes), &ignored))
			continue;
		for (unsigned cpu = 0; cpu < header->cpus.count; cpu++)
			if (cpuset_has(&set, cpu))
				snprintf(header->cpus.at[cpu].type, sizeof(header->cpus.at->type),
					 "%s", type);
	}
}

static void read_folder_format(struct perfdata_header *header, struct cursor *bytes)
{
	header->is_part = cursor_u64(bytes);
}

static void read_clock(struct perfdata_header *header, struct cursor *bytes)
{
	cursor_u64(bytes); /* a version, and which clock */

	uint64_t wall = cursor_u64(bytes);

	header->wall_offset = wall - cursor_u64(bytes);
}

/* By perf's number for each. */
static void (*const readers[])(struct perfdata_header *header, struct cursor *bytes) = {
	[PERFDATA_FEATURE_BUILD_IDS] = read_build_ids,
	[3] = read_host,
	[4] = read_kernel,
	[5] = read_version,
	[6] = read_arch,
	[7] = read_cpu_count,
	[8] = read_cpu_model,
	[11] = read_arguments,
	[12] = read_event_names,
	[13] = read_topology,
	[24] = read_folder_format,
	[29] = read_clock,
	[30] = read_core_types,
};

bool perfdata_feature_is_wanted(uint64_t feature)
{
	return feature < ARRAY_SIZE(readers) && readers[feature];
}

void perfdata_feature_read(struct perfdata_header *header, uint64_t feature, struct cursor bytes)
{
	/* perf leaves a feature empty where it could not find it out. */
	if (!bytes.left)
		return;
	readers[feature](header, &bytes);
	header->is_partial |= bytes.failed;
	header->has_changed |= feature != PERFDATA_FEATURE_BUILD_IDS;
}
