// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/perf/tracepoint.h"

#include "base/file.h"
#include "capture/events/names.h"
#include "capture/tracefs.h"

char *tracepoint_describe(const char *name, struct perf_event_attr *attr, struct error *err)
{
	AUTO_FREE char *folder = event_tracepoint_folder(SYSFS_ROOT, err);
	AUTO_CLOSE int mount = folder ? -1 : tracefs_mount();

	if (mount >= 0)
		folder = mem_printf("/proc/self/fd/%d/events", mount);
	if (!folder)
		return NULL;

	AUTO_FREE char *id = event_read_tracepoint(folder, name, "id");
	char *format = id ? event_read_tracepoint(folder, name, "format") : NULL;

	if (!format) {
		error_errno(err, "cannot read the tracepoint %s", name);
		return NULL;
	}
	*attr = (struct perf_event_attr){ .type = PERF_TYPE_TRACEPOINT,
					  .config = strtoull(id, NULL, 10),
					  .sample_period = 1 };
	return format;
}

struct trace_field tracepoint_field(const char *format, const char *name)
{
	AUTO_FREE char *mark = mem_printf(" %s;\toffset:", name);
	const char *offset = strstr(format, mark), *size = offset ? strstr(offset, "size:") : NULL;

	if (!size)
		return (struct trace_field){ 0 };
	return (struct trace_field){ (uint32_t)strtoul(offset + strlen(mark), NULL, 10),
				     (uint32_t)strtoul(size + strlen("size:"), NULL, 10) };
}

uint64_t tracepoint_value(struct cursor record, struct trace_field field)
{
	cursor_take(&record, field.offset);
	return field.size ? cursor_uint(&record, field.size) : 0;
}
