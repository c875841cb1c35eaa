// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A guest's memory in the mappings of its VMM, whichever program that is.
 *
 * KVM does not tell which physical addresses a mapping holds, so the guest's own data has to. The
 * kernel's image places one part of the memory. Empty lists place the others: both words of an
 * empty list_head hold its own address in the direct map, which is its physical one plus a
 * constant.
 */
#include <errno.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "symbols/guest/resident.h"
#include "symbols/guest/vmcoreinfo.h"

#define MAPPING_MIN (16 * MIB)
#define IMAGE_ALIGNMENT (2 * MIB)
/* Devices take the addresses just below this, so memory is never contiguous across it. */
#define HOLE_END (4 * GIB)
#define PHYSICAL_MAX ((uint64_t)1 << 46)

enum {
	MAPPINGS_MAX = 1024,
	OVERCOMMIT_MAX = 16,
	REGIONS_MAX = 256,
	SURVEY_PAGES = 16384, /* about how many pages a survey reads of one mapping */
	SURVEY_REST = 200, /* times as long as it took, before a missing address causes another */
	SLOW_SEARCHES_MAX = 2,
	IMAGE_VOTES = 1 << 20,
};

/* A part of a mapping whose addresses are physical ones plus `distance`. */
struct region {
	struct guest_extent mapping;
	uint64_t distance;
	bool is_high;		  /* above the hole */
	struct guest_extent seen; /* the physical addresses that showed it */
	uint64_t votes;
};

struct vmm {
	struct guest_ram ram;
	struct resident_memory resident;
	struct memory physical;
	VEC(struct region) regions;
	uint64_t direct_map;
	uint64_t next_survey, surveys;
	unsigned slow_searches;
};

static void vmm_vote(struct vmm *self, const struct guest_extent *mapping, uint64_t address,
		     uint64_t physical, uint64_t votes)
{
	struct region vote = {
		*mapping, address - physical, physical >= HOLE_END, { physical, physical }, votes
	};

	vec_for_each(region, &self->regions) {
		if (region->mapping.start != mapping->start || region->distance != vote.distance ||
		    region->is_high != vote.is_high)
			continue;
		region->seen.start = MIN(region->seen.start, physical);
		region->seen.end = MAX(region->seen.end, physical);
		region->votes += votes;
		return;
	}
	if (self->regions.count < REGIONS_MAX)
		vec_push(&self->regions, vote);
}

static void vmm_survey_page(struct vmm *self, const struct guest_extent *mapping, uint64_t page)
{
	uint64_t words[GUEST_PAGE / 8];

	if (!memory_read(self->ram.memory, page, words, sizeof(words)))
		return;
	for (size_t i = 0; i + 1 < ARRAY_SIZE(words); i++) {
		uint64_t physical = words[i] - self->direct_map - 8 * i;

		/* A list of one item looks the same, but for its place among the pages. */
		if (words[i] == words[i + 1] && physical < PHYSICAL_MAX &&
		    physical % GUEST_PAGE == 0 &&
		    ((page - mapping->start - physical) % MIB == 0 ||
		     (page - physical) % MIB == 0 ||
		     page - physical == self->regions.at[0].distance)) {
			vmm_vote(self, mapping, page, physical, 1);
			return;
		}
	}
}

/* Reads pages that are spread over all of the mapping, and other ones each time. */
static void vmm_survey_mapping(struct vmm *self, const struct guest_extent *mapping)
{
	uint64_t chunks = (mapping->end - mapping->start) / GUEST_CHUNK + 1;
	uint64_t step = (chunks / SURVEY_PAGES + 1) * GUEST_CHUNK, pages[GUEST_CHUNK_PAGES];
	size_t wanted = CLAMP(SURVEY_PAGES / chunks, 1, 32);

	for (uint64_t at = mapping->start; at < mapping->end; at += step) {
		size_t count = resident_memory_list(&self->resident, at,
						    MIN(at + GUEST_CHUNK, mapping->end), pages);
		size_t stride = count / wanted + 1;

		for (size_t i = map_mix(at - mapping->start, self->surveys) % stride; i < count;
		     i += stride)
			vmm_survey_page(self, mapping, pages[i]);
	}
}

static void vmm_survey(struct vmm *self)
{
	uint64_t began = clock_now();

	vec_for_each(mapping, &self->ram.extents)
		vmm_survey_mapping(self, mapping);
	self->surveys++;
	self->next_survey = began + SURVEY_REST * self->surveys * (clock_now() - began);
}

/* The region that was seen nearest to the address, or the better attested of two that hold it. */
static const struct region *vmm_find_region(const struct vmm *self, uint64_t physical)
{
	const struct region *best = NULL;
	uint64_t best_doubt = 0;

	vec_for_each(region, &self->regions) {
		uint64_t address = physical + region->distance;
		uint64_t gap = MAX(sub_or_zero(region->seen.start, physical),
				   sub_or_zero(physical, region->seen.end));
		uint64_t doubt = (gap + GIB) / MIN(region->votes, 1024);

		if (address < region->mapping.start || address >= region->mapping.end ||
		    region->is_high != (physical >= HOLE_END) || (best && doubt >= best_doubt))
			continue;
		best = region;
		best_doubt = doubt;
	}
	return best;
}

/* The VMM's address for a physical one, or 0, and how many bytes follow it in one piece. */
static uint64_t vmm_locate(const struct vmm *self, uint64_t physical, uint64_t *left)
{
	const struct region *region = vmm_find_region(self, physical);

	if (region) {
		*left = region->mapping.end - (physical + region->distance);
		return physical + region->distance;
	}
	/* Linux may leave low memory unused. It is what a mapping has before its high part. */
	vec_for_each(high, &self->regions) {
		uint64_t low_size = HOLE_END + high->distance - high->mapping.start;

		if (high->is_high && low_size <= HOLE_END && physical < low_size) {
			*left = low_size - physical;
			return high->mapping.start + physical;
		}
	}
	return 0;
}

static bool vmm_read_range(struct vmm *self, const struct memory_range *range)
{
	for (uint64_t done = 0, part = 0; done < range->size; done += part) {
		uint64_t address = vmm_locate(self, range->address + done, &part);

		if (!address && self->direct_map && clock_now() >= self->next_survey) {
			vmm_survey(self);
			address = vmm_locate(self, range->address + done, &part);
		}
		part = MIN(part, range->size - done);
		if (!memory_read(self->ram.memory, address, (char *)range->into + done, part) ||
		    !address)
			return false;
	}
	return true;
}

static size_t vmm_read_physical(struct memory *memory, const struct memory_range *ranges,
				size_t count)
{
	struct vmm *self = CONTAINER_OF(memory, struct vmm, physical);
	size_t done = 0;

	while (done < count && vmm_read_range(self, &ranges[done]))
		done++;
	return done;
}

/* Whether the image lies so that the page which has its release is at `page`. */
static bool vmm_try_image(struct vmm *self, const struct vmcoreinfo *info,
			  const struct guest_extent *mapping, uint64_t page,
			  struct guest_paging *paging)
{
	uint64_t release = vmcoreinfo_physical(info, vmcoreinfo_release_address(info));
	uint64_t address = page + release % GUEST_PAGE;

	if (!vmcoreinfo_is_release_at(info, self->ram.memory, address))
		return false;
	self->regions.count = 0;
	vmm_vote(self, mapping, address, release, IMAGE_VOTES);
	if (!guest_paging_init(paging, &self->physical, vmcoreinfo_physical(info, info->top_table),
			       info->five_levels, info->sme_mask))
		return false;

	/* The image of an earlier boot has the same release, but points to its own tables. */
	uint64_t next_table = paging->top[GUEST_TOP_ENTRIES - 1] & paging->frame_mask;

	return next_table - paging->root + MIB < 2 * MIB;
}

static bool vmm_find_aligned_image(struct vmm *self, const struct vmcoreinfo *info,
				   struct guest_paging *paging)
{
	uint64_t release = vmcoreinfo_physical(info, vmcoreinfo_release_address(info));

	vec_for_each(mapping, &self->ram.extents)
		for (uint64_t page = mapping->start + (release % IMAGE_ALIGNMENT & -GUEST_PAGE);
		     page < mapping->end; page += IMAGE_ALIGNMENT)
			if (vmm_try_image(self, info, mapping, page, paging))
				return true;
	return false;
}

/* The kernel merges an anonymous mapping with its neighbours, so a guest may start at any page. */
static bool vmm_find_any_image(struct vmm *self, const struct vmcoreinfo *info,
			       struct guest_paging *paging)
{
	uint64_t pages[GUEST_CHUNK_PAGES];
	size_t budget = 4 * GIB / GUEST_PAGE;

	vec_for_each(mapping, &self->ram.extents) {
		for (uint64_t at = mapping->start; at < mapping->end; at += GUEST_CHUNK) {
			size_t count = resident_memory_list(
				&self->resident, at, MIN(at + GUEST_CHUNK, mapping->end), pages);

			for (size_t i = 0; i < count; i++)
				if (vmm_try_image(self, info, mapping, pages[i], paging))
					return true;
			budget = sub_or_zero(budget, count);
			if (!budget)
				return false;
		}
	}
	return false;
}

static bool vmm_attach(struct guest_ram *ram, const struct vmcoreinfo *info,
		       struct guest_paging *paging)
{
	struct vmm *self = CONTAINER_OF(ram, struct vmm, ram);

	self->direct_map = self->next_survey = 0;
	if (!vmm_find_aligned_image(self, info, paging)) {
		if (self->slow_searches == SLOW_SEARCHES_MAX)
			return false;
		if (!vmm_find_any_image(self, info, paging)) {
			self->slow_searches++;
			return false;
		}
	}
	/* The tables that map its first pages are in the image. */
	self->direct_map = guest_paging_direct_map(paging);
	if (self->direct_map)
		vmm_survey(self);
	return true;
}

static size_t vmm_list_pages(struct guest_ram *ram, uint64_t start, uint64_t end,
			     uint64_t pages[GUEST_CHUNK_PAGES])
{
	return resident_memory_list(&CONTAINER_OF(ram, struct vmm, ram)->resident, start, end,
				    pages);
}

static bool vmm_has_ended(struct guest_ram *ram)
{
	struct vmm *self = CONTAINER_OF(ram, struct vmm, ram);

	memory_u32(ram->memory, GUEST_PAGE);
	return self->resident.has_ended || self->resident.process.error == ESRCH;
}

static void vmm_destroy(struct guest_ram *ram)
{
	struct vmm *self = CONTAINER_OF(ram, struct vmm, ram);

	resident_memory_deinit(&self->resident);
	vec_free(&self->regions);
	vec_free(&ram->extents);
	free(self);
}

static void vmm_add_mapping(struct vmm *self, const char *line, uint64_t most)
{
	char *at;
	uint64_t start = strtoull(line, &at, 16), end = strtoull(at + (*at == '-'), &at, 16);

	if (text_starts_with(at, " rw-") && end - start >= MAPPING_MIN && end - start <= most &&
	    self->ram.extents.count < MAPPINGS_MAX)
		vec_push(&self->ram.extents, (struct guest_extent){ start, end });
}

static bool vmm_open(struct vmm *self, uint32_t pid, struct error *err)
{
	if (!resident_memory_init(&self->resident, pid))
		return error_errno(err, "cannot read the VMM's memory");

	AUTO_FREE char *path = mem_printf("/proc/%u/maps", pid);
	FILE *maps = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;
	/* One that is far larger than the host is only reserved, and would take minutes to scan. */
	uint64_t most = OVERCOMMIT_MAX * GUEST_PAGE * (uint64_t)get_phys_pages();

	if (!maps)
		return error_errno(err, "cannot read the VMM's mappings");
	while (getline(&line, &size, maps) > 0)
		vmm_add_mapping(self, line, most);
	fclose(maps);

	/* Reading needs more rights than listing does. Where they suffice, this is just EFAULT. */
	char byte;

	memory_read(&self->resident.process.memory, -GUEST_PAGE, &byte, 1);
	errno = self->resident.process.error;
	return (errno != EPERM && errno != ESRCH) ||
	       error_errno(err, "cannot read the VMM's memory");
}

struct guest_ram *guest_ram_of_vmm(uint32_t pid, struct error *err)
{
	struct vmm *self = mem_new(struct vmm);

	self->physical.read = vmm_read_physical;
	self->ram = (struct guest_ram){ .memory = &self->resident.memory,
					.list_pages = vmm_list_pages,
					.attach = vmm_attach,
					.has_ended = vmm_has_ended,
					.destroy = vmm_destroy };
	if (vmm_open(self, pid, err))
		return &self->ram;
	vmm_destroy(&self->ram);
	return NULL;
}
