// SPDX-License-Identifier: GPL-2.0-or-later
/* The programs and libraries of a target, opened so that functions can be looked for in them. */
#pragma once

#include "capture/raw.h"
#include "symbols/probe/file.h"

/* Starts as `{ 0 }`, and owns the files. */
struct code_files {
	struct probe_file **at;
	size_t count, capacity;
};

/* A process's executable mappings of files, as they are now. */
struct code_maps {
	pid_t pid;
	struct raw_batch *batch;
	VEC(const struct raw_event *) events;
};

void code_maps_init(struct code_maps *maps, pid_t pid);
void code_maps_deinit(struct code_maps *maps);
/* The RAW_MMAP that holds the address, or NULL. */
const struct raw_event *code_maps_find(const struct code_maps *maps, uint64_t address);
/* The same for each mapping of one file. */
uint64_t code_mapping_key(const struct mapping *mapping);

void code_files_deinit(struct code_files *files);
/* These give the file, which is added unless it is there; or NULL if it is of no use. */
struct probe_file *code_files_add_mapped(struct code_files *files, const struct raw_event *mmap);
struct probe_file *code_files_add_path(struct code_files *files, const char *path);
/* Adds a command's program and the libraries that it starts with. False for a script. */
bool code_files_add_program(struct code_files *files, const char *command);
