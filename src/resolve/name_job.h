/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Frames on their way to debug info and back. resolver.h has the step between: namer_run(). */
#pragma once

#include "resolve/open_segment.h"

struct name_job;

/* Moves the draft's wishes into `*job`, which it creates if there are any and that is NULL. */
void name_job_gather(struct name_job **job, struct open_segment *segment);
/* Adds the answers to their drafts. */
void name_job_apply(struct name_job *job);
void name_job_destroy(struct name_job *job);
