// SPDX-License-Identifier: GPL-2.0-or-later
/* Page faults, as the event `alloc`, for a target that cannot load the library. */
#include "capture/alloc/faults.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/alloc/source.h"
#include "capture/target/launch.h"

/* Often enough to outlive the eviction of old segments. */
#define NOTICE_INTERVAL (30 * SEC)

enum {
	INTERPRETERS_MAX = 4
};

struct faults_source {
	struct source source;
	uint8_t event;
	char *notice;
	uint64_t next_notice;
};

static bool program_has_loader(int fd, const Elf64_Ehdr *header)
{
	Elf64_Phdr segment;

	for (size_t i = 0; i < header->e_phnum; i++)
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(header->e_phoff + i * sizeof(segment))) == sizeof(segment) &&
		    segment.p_type == PT_INTERP)
			return true;
	return false;
}

static const char *program_reason(const char *path, unsigned interpreters)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	union {
		Elf64_Ehdr elf;
		char text[256];
	} start = { .text = { 0 } };

	if (fd < 0 || read(fd, &start, sizeof(start) - 1) < 2)
		return NULL;
	if (text_starts_with(start.text, "#!") && interpreters < INTERPRETERS_MAX) {
		char *interpreter = start.text + 2 + strspn(start.text + 2, " \t");

		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		return program_reason(interpreter, interpreters + 1);
	}
	if (memcmp(start.text, ELFMAG, SELFMAG) != 0)
		return NULL;
	if (start.elf.e_ident[EI_CLASS] != ELFCLASS64)
		return "the program is a 32-bit one";
	/* The loader itself can be run as a command. */
	if (!program_has_loader(fd, &start.elf) && !text_starts_with(basename(path), "ld-"))
		return "the program is statically linked";
	return NULL;
}

const char *faults_reason(const struct target *target)
{
	if (!target_starts_at_exec(target))
		return "the target was already running";

	AUTO_FREE char *path = launch_find_program(target->command[0]);

	return path ? program_reason(path, 0) : NULL;
}

/* Odd, so that it does not keep in step with a loop over blocks of 2, 4 or 8 pages. */
static uint64_t faults_period(const struct capture_options *options)
{
	return options->alloc_interval / (uint64_t)getpagesize() | 1;
}

bool alloc_add_events(const struct source_setup *setup, struct event_list *events,
		      struct error *err)
{
	const char *reason = setup->options->alloc_interval ? faults_reason(setup->target) : NULL;

	if (!reason)
		return true;
	if (setup->options->backend == BACKEND_KMOD)
		return error_usage(err,
				   "--alloc samples page faults here, as %s, and the module takes "
				   "only one event; leave out --backend kmod",
				   reason);

	AUTO_FREE char *name =
		mem_printf("page-faults/period=%" PRIu64 "/", faults_period(setup->options));

	return event_list_parse(events, name, SYSFS_ROOT, err);
}

/* Turns the back end's new samples from faults into bytes. Their `size` marks those that are done.
 */
static void faults_source_drain(struct source *source, struct raw_batch *batch, uint64_t now)
{
	struct faults_source *faults = CONTAINER_OF(source, struct faults_source, source);

	for (size_t i = batch->events.count; i--;) {
		struct raw_event *event = batch->events.at[i];

		if (event->kind != RAW_SAMPLE || event->sample.event != faults->event)
			continue;
		if (event->sample.size)
			break;
		event->sample.size = (uint64_t)getpagesize();
		event->sample.weight *= event->sample.size;
	}
	if (now >= faults->next_notice) {
		raw_batch_add_notice(batch, now, "%s", faults->notice);
		faults->next_notice = now + NOTICE_INTERVAL;
	}
}

static void faults_source_destroy(struct source *source)
{
	struct faults_source *faults = CONTAINER_OF(source, struct faults_source, source);

	free(faults->notice);
	free(faults);
}

static const struct source_ops faults_ops = {
	.drain = faults_source_drain,
	.destroy = faults_source_destroy,
};

struct source *faults_source_open(const struct source_setup *setup, const char *reason)
{
	struct faults_source *faults = mem_new(struct faults_source);
	AUTO_FREE char *huge = file_read_text("/sys/kernel/mm/transparent_hugepage/enabled");
	unsigned id = setup->shared->event_count - 1;
	struct event_row row = { .id = id,
				 .flags = event_type_faults.flags,
				 .leader = id,
				 .period =
					 faults_period(setup->options) * (uint64_t)getpagesize() };

	raw_batch_add_row(setup->batch, 0, TABLE_EVENT, &row,
			  (const char *[]){ event_type_faults.name });
	faults->source.ops = &faults_ops;
	faults->event = (uint8_t)id;
	faults->notice = mem_printf(
		"The event alloc shows page faults, not allocations, as %s. It says who made memory "
		"resident, at %s a fault%s. Frees are not seen, so there is no event live.",
		reason, text_size((uint64_t)getpagesize()).text,
		huge && strstr(huge, "[always]") ? ", even where that maps a huge page" : "");
	return &faults->source;
}
