/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A batch of debug information look-ups. namer_run(), in resolver.h, carries them out. */
#pragma once

#include "resolve/open_segment.h"

struct name_job;

/* Moves the segment's requests, if it has any, into `*job`, which is created if it is NULL. */
void name_job_gather(struct name_job **job, struct open_segment *segment);
/* Adds the answers to their segments. */
void name_job_apply(struct name_job *job);
void name_job_destroy(struct name_job *job);
