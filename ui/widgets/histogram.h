/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The histogram of a timed function's calls. */
#pragma once

#include "query/calls.h"
#include "ui/term/draw.h"

/* A title, and then as many buckets as the area has rows for. */
void histogram_draw(const struct timed_function *function, struct area area);
