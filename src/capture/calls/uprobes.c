// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/uprobes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "capture/tracefs.h"

#define GROUP_PREFIX "sampletop_"

static bool uprobes_write(const struct uprobes *uprobes, const char *format, ...) PRINTF(2, 3);

static bool uprobes_write(const struct uprobes *uprobes, const char *format, ...)
{
	char line[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	return file_write_all(uprobes->definitions, line, strlen(line));
}

static char *tracefs_read(const struct uprobes *uprobes, const char *name)
{
	return file_read_text("/proc/self/fd/%d/%s", uprobes->tracefs, name);
}

/* Those of a sampletop that was killed. The kernel refuses to remove any that is in use. */
static void uprobes_remove_stale(const struct uprobes *uprobes)
{
	AUTO_FREE char *text = tracefs_read(uprobes, "uprobe_events");
	char *rest = text;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (!text_starts_with(line, "p:" GROUP_PREFIX))
			continue;

		long pid = strtol(line + strlen("p:" GROUP_PREFIX), NULL, 10);

		if (pid > 0 && kill((pid_t)pid, 0) && errno == ESRCH)
			uprobes_write(uprobes, "-:%.*s\n", (int)strcspn(line + 2, " "), line + 2);
	}
}

bool uprobes_init(struct uprobes *uprobes, struct error *err)
{
	*uprobes = (struct uprobes){ .tracefs = tracefs_mount(), .definitions = -1 };
	if (uprobes->tracefs < 0)
		return error_errno(err, "tracefs cannot be mounted");
	/* Never O_TRUNC, which would remove the definitions of every program. */
	uprobes->definitions =
		openat(uprobes->tracefs, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	if (uprobes->definitions < 0)
		return error_errno(err, "uprobe_events cannot be opened");
	/* The time tells apart the sampletops of several pid namespaces. */
	snprintf(uprobes->group, sizeof(uprobes->group), GROUP_PREFIX "%d_%" PRIx64, getpid(),
		 clock_now());
	uprobes_remove_stale(uprobes);
	return true;
}

void uprobes_deinit(struct uprobes *uprobes)
{
	for (size_t i = 0; i < uprobes->holders.count; i++) {
		file_close_at(&uprobes->holders.at[i]);
		uprobes_write(uprobes, "-:%s/probe%zu\n", uprobes->group, i);
	}
	vec_free(&uprobes->holders);
	file_close_at(&uprobes->definitions);
	file_close_at(&uprobes->tracefs);
}

struct holder {
	struct perf_event_attr attr;
	int fd, number;
};

/*
 * Closing a tracepoint's last event waits for RCU with a lock held, which stalls the target's forks
 * and the removal of other probes. So one event stays open to the end, on a thread that has ended.
 */
static void *holder_open(void *data)
{
	struct holder *holder = data;

	holder->fd =
		(int)syscall(SYS_perf_event_open, &holder->attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	holder->number = errno;
	return NULL;
}

bool uprobes_define(struct uprobes *uprobes, const struct probe_file *file,
		    const struct probe_spots *spots, bool is_for_us, struct perf_event_attr *attr,
		    struct error *err)
{
	size_t number = uprobes->holders.count;
	struct thread_handle thread = { 0 };

	vec_push(&uprobes->holders, -1);
	/* The descriptor's path has no spaces, and reaches deleted files and containers. */
	vec_for_each(spot, spots)
		if (!uprobes_write(uprobes, "p:%s/probe%zu /proc/self/fd/%d:0x%" PRIx64 "\n",
				   uprobes->group, number, file->fd,
				   probe_file_offset(file, spot->address)))
			return error_errno(err, "the kernel refuses a uprobe in %s", file->path);
	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = (uint64_t)file_read_number(0, "/proc/self/fd/%d/events/%s/probe%zu/id",
						  uprobes->tracefs, uprobes->group, number);

	/*
	 * With enable_on_exec, the kernel puts no probes into this process; nor would it for
	 * another event of ours, while the holder's thread is still ending.
	 */
	struct holder holder = { .attr = { .size = sizeof(*attr),
					   .type = attr->type,
					   .config = attr->config,
					   .disabled = 1,
					   .enable_on_exec = !is_for_us } };

	if (!thread_start(&thread, "holder", holder_open, &holder, err))
		return false;
	thread_join(&thread);
	uprobes->holders.at[number] = holder.fd;
	errno = holder.number;
	return holder.fd >= 0 || error_errno(err, "the kernel refuses a uprobe in %s", file->path);
}
