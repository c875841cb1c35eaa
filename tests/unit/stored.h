/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recordings as bytes in memory, and what the reader makes of them. */
#pragma once

#include "recording/format.h"
#include "synthetic.h"

struct stored {
	bool ok;
	struct error err;
	struct profile profile;
	uint64_t samples, damage;
	struct buffer notices; /* of the last segment, a line each */
};

/* A path to a new file in memory with these bytes. Close `*fd` afterwards, and free the path. */
char *stored_path(const void *bytes, size_t size, int *fd);
struct buffer stored_write(const struct chunk_list *chunks);
/* Adds a block that has right checksums and any payload. */
void stored_add_block(struct buffer *file, uint32_t kind, uint32_t segment, const void *payload,
		      size_t size);
/* Where each block starts, and then the size of the file. The caller frees it. */
size_t *stored_blocks(const struct buffer *file, size_t *count);

/* Fills in what follows from its profile. */
void stored_sum(struct stored *stored);
struct stored stored_read(const void *bytes, size_t size);
struct stored stored_read_times(const void *bytes, size_t size, uint64_t from, uint64_t to);
void stored_free(struct stored *stored);
