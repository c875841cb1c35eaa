/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stream that compresses. */
#pragma once

#include <stdio.h>

/* What is written to the result goes to `out` as gzip. fclose() ends it, and leaves `out` open. */
FILE *gzip_open(FILE *out);
