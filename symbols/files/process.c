// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/files/process.h"

#include <fcntl.h>

#include "base/file.h"

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static void parse_line(struct process_maps *maps, char *line)
{
	struct process_map map = { .mapping.start = strtoull(line, &line, 16) };

	if (*line != '-')
		return;
	map.mapping.length = strtoull(line + 1, &line, 16) - map.mapping.start;
	if (strnlen(line, 5) < 5)
		return;
	map.executable = line[3] == 'x';
	map.mapping.file_offset = strtoull(line + 5, &line, 16);
	map.mapping.major = (uint32_t)strtoul(line, &line, 16);
	map.mapping.minor = (uint32_t)strtoul(line + (*line == ':'), &line, 16);
	map.mapping.inode = strtoull(line, &line, 10);
	map.mapping.path = line + strspn(line, " ");
	vec_push(&maps->all, map);
}

void process_maps_read(struct process_maps *maps, uint32_t tid)
{
	*maps = (struct process_maps){ .text = tid ? file_read_text("/proc/%u/maps", tid) : NULL };
	for (char *rest = maps->text, *line; (line = strsep(&rest, "\n"));)
		parse_line(maps, line);
}

void process_maps_deinit(struct process_maps *maps)
{
	vec_free(&maps->all);
	free(maps->text);
}

int process_open_memory(uint32_t tid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/mem", tid);
	return tid ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}
