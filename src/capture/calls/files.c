// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/calls/files.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/target/launch.h"
#include "capture/target/proc_scan.h"
#include "symbols/files/locate.h"
#include "symbols/files/path.h"
#include "symbols/space.h"

void code_maps_init(struct code_maps *maps, pid_t pid)
{
	*maps = (struct code_maps){ .pid = pid, .batch = raw_batch_create() };
	proc_scan(maps->batch, 0, &(struct pid_list){ .at = &pid, .count = 1 }, SCAN_MAPPINGS);
	vec_for_each(event, &maps->batch->events)
		if ((*event)->kind == RAW_MMAP && (*event)->mmap.inode)
			vec_push(&maps->events, *event);
}

void code_maps_deinit(struct code_maps *maps)
{
	raw_batch_destroy(maps->batch);
	vec_free(&maps->events);
}

const struct raw_event *code_maps_find(const struct code_maps *maps, uint64_t address)
{
	vec_for_each(event, &maps->events)
		if (address - (*event)->mmap.start < (*event)->mmap.length)
			return *event;
	return NULL;
}

uint64_t code_mapping_key(const struct mapping *mapping)
{
	uint64_t identity = map_mix(map_mix(mapping->major, mapping->minor), mapping->inode) ^
			    XXH3_64bits(mapping->build_id, mapping->build_id_size);

	return XXH3_64bits_withSeed(mapping->path, strlen(mapping->path), identity);
}

void code_files_deinit(struct code_files *files)
{
	vec_for_each(file, files)
		probe_file_destroy(*file);
	vec_free(files);
}

/* Takes over the descriptor. */
static struct probe_file *code_files_add(struct code_files *files, int fd, const char *path)
{
	struct stat status;

	if (fd < 0)
		return NULL;
	vec_for_each(file, files) {
		if (!fstat(fd, &status) && file_is_same(&status, &(*file)->status)) {
			close(fd);
			return *file;
		}
	}

	struct probe_file *file = probe_file_create(fd, path);

	if (file)
		vec_push(files, file);
	return file;
}

struct probe_file *code_files_add_mapped(struct code_files *files, const struct raw_event *mmap)
{
	AUTO_FREE char *path = space_file_path(&mmap->mmap);
	struct mapped_file mapped = { .mapping = &mmap->mmap, .path = path, .tid = mmap->tid };
	struct roots roots;

	roots_init(&roots);
	roots_update(&roots, &mapped.root, mmap->tid);

	int fd = locate_file(&mapped);

	root_release(mapped.root);
	roots_deinit(&roots);
	return code_files_add(files, fd, path);
}

struct probe_file *code_files_add_path(struct code_files *files, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);

	return real ? code_files_add(files, path_open("%s", real), real) : NULL;
}

/* Has the program's own dynamic loader list its libraries, as ldd does. None of them runs. */
static void list_libraries(const struct probe_file *program, struct buffer *list)
{
	char *words[] = { program->interpreter, "--list", program->path, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

	bool runs = !posix_spawn(&pid, words[0], &actions, NULL, words, environ);

	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	file_read_all(ends[0], list, MIB);
	close(ends[0]);
	if (runs)
		waitpid(pid, NULL, 0);
}

bool code_files_add_program(struct code_files *files, const char *command)
{
	AUTO_FREE char *path = launch_find_program(command);
	const struct probe_file *program = path ? code_files_add_path(files, path) : NULL;
	struct buffer list = { 0 };

	if (program && program->interpreter)
		list_libraries(program, &list);

	AUTO_FREE char *text = buffer_text(&list);
	char *rest = text;

	/* A line is [NAME => ]PATH (ADDRESS). */
	for (char *line; (line = strsep(&rest, "\n"));) {
		char *arrow = strstr(line, " => "), *address = strrchr(line, '(');

		if (address)
			*address = '\0';
		if (strchr(line, '/'))
			code_files_add_path(files, text_trim(arrow ? arrow + 4 : line));
	}
	return program;
}
