// SPDX-License-Identifier: GPL-2.0-or-later
/* The writers behind formats[]. Each returns false if its query was cancelled. */
#pragma once
#include "report/report.h"

bool text_write(FILE *out, const struct report *report);
bool csv_write(FILE *out, const struct report *report);
bool json_write(FILE *out, const struct report *report);
bool folded_write(FILE *out, const struct report *report);
bool pprof_write(FILE *out, const struct report *report);
bool speedscope_write(FILE *out, const struct report *report);
bool firefox_write(FILE *out, const struct report *report);
bool svg_write(FILE *out, const struct report *report);
