// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/files/source_text.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/files/path.h"

enum {
	FILE_MAX_BYTES = 64 * MIB,
	LINE_MAX_BYTES = 1000, /* the rest of a line is dropped */
	TAB_COLUMNS = 4,
	GROUPS_MAX = 1024,
};

struct rights {
	uid_t user;
	gid_t group, groups[GROUPS_MAX];
	int group_count;
};

static void rights_look_up(struct rights *rights, uid_t user)
{
	struct passwd entry, *found;
	char strings[4096];

	*rights = (struct rights){ .user = user, .group = UID_NOBODY };
	if (getpwuid_r(user, &entry, strings, sizeof(strings), &found) || !found)
		return;
	rights->group = entry.pw_gid;
	rights->group_count = GROUPS_MAX;
	getgrouplist(entry.pw_name, entry.pw_gid, rights->groups, &rights->group_count);
	rights->group_count = MIN(rights->group_count, GROUPS_MAX);
}

/* For this thread's file access only: glibc's setgroups() would change every thread. */
static bool rights_take(const struct rights *rights)
{
	bool has_groups = !syscall(SYS_setgroups, rights->group_count, rights->groups);

	setfsgid(rights->group);
	setfsuid(rights->user);
	return has_groups && (gid_t)setfsgid((gid_t)-1) == rights->group &&
	       (uid_t)setfsuid((uid_t)-1) == rights->user;
}

/* Walks the whole path, so that neither our working folder nor a link in /proc is a shortcut. */
static int open_from_root(int root, const char *path)
{
	if (root >= 0)
		return path_open_inside(root, path);

	AUTO_CLOSE int own_root = open("/", O_PATH | O_CLOEXEC);
	AUTO_FREE char *folder = *path == '/' ? mem_strdup("") : getcwd(NULL, 0);
	AUTO_FREE char *whole = folder && own_root >= 0 ? mem_printf("%s/%s", folder, path) : NULL;

	return whole ? path_open_inside(own_root, whole) : -1;
}

static int open_as(uid_t user, int root, const char *path)
{
	struct rights ours = { .group = getegid() }, theirs;
	int dumpable = prctl(PR_GET_DUMPABLE), fd = -1;

	ours.group_count = getgroups(GROUPS_MAX, ours.groups);
	if (ours.group_count < 0)
		return -1;
	rights_look_up(&theirs, user);
	if (rights_take(&theirs))
		fd = open_from_root(root, path);
	else
		errno = EPERM;

	int error = errno;

	rights_take(&ours);
	prctl(PR_SET_DUMPABLE, dumpable); /* which a change of user clears */
	errno = error;
	return fd;
}

static void index_lines(struct source_text *text)
{
	const char *start = buffer_text(&text->bytes), *end = start + text->bytes.count;
	const char *line = start + (text_starts_with(start, "\xef\xbb\xbf") ? 3 : 0);

	while (line < end) {
		vec_push(&text->lines, line - start);
		line = (const char *)(memchr(line, '\n', end - line) ?: end) + 1;
	}
}

bool source_text_read(struct source_text *text, int root, const char *path, uid_t user)
{
	AUTO_CLOSE int fd =
		user && !geteuid() ? open_as(user, root, path) : path_open_inside(root, path);
	struct stat status;

	/* Files in /proc claim to be empty, and would give root more than they give the user. */
	if (fd < 0 || fstat(fd, &status) ||
	    (status.st_size && !file_read_all(fd, &text->bytes, FILE_MAX_BYTES))) {
		source_text_deinit(text);
		return false;
	}
	text->modified = status.st_mtim.tv_sec * SEC + status.st_mtim.tv_nsec;
	index_lines(text);
	return true;
}

void source_text_deinit(struct source_text *text)
{
	vec_free(&text->bytes);
	vec_free(&text->lines);
}

char *source_text_line(const struct source_text *text, uint32_t number)
{
	if (!number || number > text->lines.count)
		return NULL;

	const char *line = text->bytes.at + text->lines.at[number - 1];
	size_t length = strcspn(line, "\n"), column = 0;
	struct buffer result = { 0 };

	length -= length && line[length - 1] == '\r';
	for (size_t i = 0; i < length && result.count < LINE_MAX_BYTES; i++) {
		size_t size = line[i] == '\t' ? TAB_COLUMNS - column % TAB_COLUMNS : 1;

		buffer_add(&result, line[i] == '\t' ? "    " : &line[i], size);
		column += (line[i] & 0xc0) == 0x80 ? 0 : size;
	}
	return buffer_text(&result);
}
