/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a recording back as chunks, in steps that never wait. What is damaged is skipped and
 * becomes loss rows; a last chunk, in a segment of its own, has the notices that describe it.
 * segment_add() is still needed to check the chunks' references.
 */
#pragma once

#include "base/input.h"
#include "profile/chunk.h"

struct reader;

/* The input is at its start, and outlives the reader. */
struct reader *reader_create(struct input *input);
void reader_destroy(struct reader *reader);
/* Before the first step: lets the reader leave out segments that these times do not need. */
void reader_narrow(struct reader *reader, uint64_t from, uint64_t to);
/*
 * On INPUT_READY, `*chunk` is the caller's, or is NULL after a step that gave none. A file past
 * the format's limits fails, and so does a damaged one with no sample left.
 */
enum input_status reader_next(struct reader *reader, struct chunk **chunk, struct error *err);
