/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes chunks to a recording. One thread at a time; any call may wait for the disk or a pipe. */
#pragma once

#include "profile/profile.h"

#define DEFAULT_FILE "sampletop.data"

struct writer;

/*
 * "-" is stdout. Writes the file's header, so that an output that cannot be written shows now. An
 * earlier file of that name becomes FILE.old.
 */
struct writer *writer_open(const char *path, struct error *err);
/* As output_spares(), for both FILE and FILE.old. */
bool writer_spares(const char *path, const char *input, struct error *err);
/* Where that earlier file is now, or NULL. Tell the user. */
const char *writer_kept(const struct writer *writer);
/*
 * A chunk of any size. When this returns it is in the file, and survives kill -9. After a failure
 * (err->number has the errno) the file is readable, and only writer_close() is left to call.
 */
bool writer_add(struct writer *writer, const struct chunk *chunk, struct error *err);
bool writer_add_segment(struct writer *writer, const struct segment *segment, struct error *err);
/* Every segment of the profile. */
bool writer_add_profile(struct writer *writer, const struct profile *profile, struct error *err);
/* The bytes written so far. */
uint64_t writer_size(const struct writer *writer);
/* Ends the file with its index. Without this it reads as one that was cut short. */
bool writer_finish(struct writer *writer, struct error *err);
/* Frees the writer, or does nothing for NULL. If it wrote no chunk, the earlier file comes back. */
void writer_close(struct writer *writer);
