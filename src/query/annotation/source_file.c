// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/source_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/files/path.h"

enum {
	FILE_MOST = 64 * MIB,
	LINE_MOST = 1000, /* bytes that are kept of a line */
	TAB_COLUMNS = 4
};

/* Without white space, a leading "./" or closing slashes. */
static char *source_folder(const char *text, size_t length)
{
	AUTO_FREE char *copy = mem_strndup(text, length);
	char *folder = text_trim(copy);

	folder += text_starts_with(folder, "./") ? 2 : !strcmp(folder, ".");
	for (length = strlen(folder); length > 1 && folder[length - 1] == '/';)
		length--;
	return mem_strndup(folder, length);
}

bool source_map_add(struct source_map *map, const char *rule, struct error *err)
{
	const char *equals = strchr(rule, '=');

	if (!equals)
		return error_usage(err,
				   "--source-map takes FROM=TO, such as /build/app=/home/me/app, "
				   "not '%s'",
				   rule);

	AUTO_FREE char *to = source_folder(equals + 1, SIZE_MAX);
	/* No shell expands the ~ in the middle of such a word. */
	const char *home = *to == '~' && (!to[1] || to[1] == '/') ? getenv("HOME") : NULL;

	vec_push(&map->rules,
		 (struct source_rule){
			 source_folder(rule, equals - rule),
			 home ? mem_printf("%s%s", home, to + 1) : mem_strdup(*to ? to : "."),
		 });
	return true;
}

void source_map_deinit(struct source_map *map)
{
	vec_for_each(rule, &map->rules) {
		free(rule->from);
		free(rule->to);
	}
	vec_free(&map->rules);
}

/* NULL if the rule does not fit. An empty FROM fits the relative paths. */
static char *source_rule_apply(const struct source_rule *rule, const char *path)
{
	if (!text_starts_with(path, rule->from))
		return NULL;

	const char *rest = path + strlen(rule->from);

	if (!*rule->from || !strcmp(rule->from, "/"))
		return *rest == '/' ? NULL : mem_printf("%s/%s", rule->to, rest);
	return !*rest || *rest == '/' ? mem_printf("%s%s", rule->to, rest) : NULL;
}

static void source_add_line(struct source_file *source, const char *line, size_t length)
{
	size_t start = source->text.count, column = 0;

	vec_push(&source->lines, start);
	length -= length && line[length - 1] == '\r';
	for (size_t i = 0; i < length && source->text.count - start < LINE_MOST; i++) {
		size_t size = line[i] == '\t' ? TAB_COLUMNS - column % TAB_COLUMNS : 1;

		buffer_add(&source->text, line[i] == '\t' ? "    " : &line[i], size);
		column += (line[i] & 0xc0) == 0x80 ? 0 : size;
	}
	buffer_add(&source->text, "", 1);
}

static void source_split(struct source_file *source, struct buffer *content)
{
	const char *line = buffer_text(content), *end = line + content->count;

	line += text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
	while (line < end) {
		const char *stop = memchr(line, '\n', end - line) ?: end;

		source_add_line(source, line, stop - line);
		line = stop + 1;
	}
}

/* Takes over the path, which may be NULL. */
static bool source_read(struct source_file *source, char *path)
{
	if (!path)
		return false;

	AUTO_CLOSE int fd = path_open("%s", path);
	struct buffer content = { 0 };
	struct stat status;
	bool found = fd >= 0 && !fstat(fd, &status) && file_read_all(fd, &content, FILE_MOST);

	if (found || !source->path) {
		source->error = found ? 0 : errno;
		free(source->path);
		source->path = path;
	} else {
		free(path);
	}
	if (found) {
		source->modified = status.st_mtim.tv_sec * SEC + status.st_mtim.tv_nsec;
		source_split(source, &content);
	}
	vec_free(&content);
	return found;
}

struct source_file *source_file_open(const struct source_map *map, const char *path)
{
	struct source_file *source = mem_new(struct source_file);

	for (size_t i = 0; map && i < map->rules.count; i++)
		if (source_read(source, source_rule_apply(&map->rules.at[i], path)))
			return source;
	source_read(source, mem_strdup(path));
	return source;
}

void source_file_destroy(struct source_file *source)
{
	free(source->path);
	vec_free(&source->text);
	vec_free(&source->lines);
	free(source);
}

const char *source_file_line(const struct source_file *source, uint32_t number)
{
	if (!number || number > source->lines.count)
		return NULL;
	return source->text.at + source->lines.at[number - 1];
}
