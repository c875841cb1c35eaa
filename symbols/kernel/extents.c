// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kernel/extents.h"

#include <endian.h>
#include <inttypes.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/text.h"

enum {
	EXTENTS_MAX = 16384,
	BPF_FUNCTIONS_MAX = 256,
};

static size_t extents_count_up_to(const struct kernel_extents *extents, uint64_t address)
{
	size_t low = 0, high = extents->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (extents->at[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* A module's size includes data that lies elsewhere, so the last start before an address wins. */
const struct kernel_extent *kernel_extents_find(const struct kernel_extents *extents,
						uint64_t address)
{
	size_t count = extents_count_up_to(extents, address);

	return count && address < extents->at[count - 1].end ? &extents->at[count - 1] : NULL;
}

/* NULL if it is not kept. */
static struct kernel_extent *extents_add(struct kernel_extents *extents, const char *name,
					 uint64_t start, uint64_t size)
{
	size_t index = extents_count_up_to(extents, start);
	struct kernel_extent extent = { .start = start, .end = start + size };

	if (!start || extents->count == EXTENTS_MAX)
		return NULL;
	/* "/lib/modules/.../snd-pcm.ko.xz" and "[snd_pcm]" are one module. */
	name = basename(name);
	name += *name == '[';
	snprintf(extent.name, sizeof(extent.name), "[%.*s]", (int)MIN(strcspn(name, ".] "), 60),
		 name);
	for (char *dash; (dash = strchr(extent.name, '-'));)
		*dash = '_';
	vec_push(extents, extent);
	memmove(&extents->at[index + 1], &extents->at[index],
		(extents->count - 1 - index) * sizeof(extent));
	extents->at[index] = extent;
	return &extents->at[index];
}

void kernel_extents_add_recorded(struct kernel_extents *extents, const struct mapping *mapping)
{
	bool is_bpf = text_starts_with(mapping->path, "bpf_");
	struct kernel_extent *extent = extents_add(extents, is_bpf ? "bpf" : mapping->path,
						   mapping->start, mapping->length);

	if (extent && is_bpf)
		snprintf(extent->function, sizeof(extent->function), "%s", mapping->path);
}

/* NAME SIZE USERS DEPENDENTS STATE ADDRESS */
static void extents_add_modules(struct kernel_extents *extents)
{
	AUTO_FREE char *text = file_read_text("/proc/modules");

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *size = strchr(line, ' '), *address = strstr(line, " 0x");

		if (size && address)
			extents_add(extents, line, strtoull(address, NULL, 16),
				    strtoull(size, NULL, 10));
	}
}

static void extents_add_program(struct kernel_extents *extents, uint32_t id)
{
	uint64_t starts[BPF_FUNCTIONS_MAX] = { 0 };
	uint32_t sizes[BPF_FUNCTIONS_MAX] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = BPF_FUNCTIONS_MAX,
				      .nr_jited_func_lens = BPF_FUNCTIONS_MAX,
				      .jited_ksyms = (uintptr_t)starts,
				      .jited_func_lens = (uintptr_t)sizes };
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.prog_id = id;

	AUTO_CLOSE int fd = (int)syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &request, sizeof(request));

	request.info.bpf_fd = (uint32_t)fd;
	request.info.info_len = sizeof(info);
	request.info.info = (uintptr_t)&info;
	if (syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request)))
		return;
	for (size_t i = 0; i < MIN(info.nr_jited_ksyms, BPF_FUNCTIONS_MAX); i++) {
		struct kernel_extent *extent = extents_add(extents, "bpf", starts[i], sizes[i]);
		uint64_t tag;

		memcpy(&tag, info.tag, sizeof(tag));
		if (extent)
			snprintf(extent->function, sizeof(extent->function),
				 "bpf_prog_%016" PRIx64 "%s%.16s", be64toh(tag),
				 *info.name ? "_" : "", info.name);
	}
}

uint64_t kernel_extents_read(struct kernel_extents *extents)
{
	union bpf_attr request;

	extents->count = 0;
	extents_add_modules(extents);
	memset(&request, 0, sizeof(request));
	while (!syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &request, sizeof(request))) {
		request.start_id = request.next_id;
		extents_add_program(extents, request.start_id);
	}
	/* A new program can take an old one's place, but never its id. */
	return XXH3_64bits_withSeed(extents->at, extents->count * sizeof(*extents->at),
				    request.start_id);
}
