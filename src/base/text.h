/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text from outside, and numbers as people read and type them. */
#pragma once

#include "base/error.h"

/*
 * A copy that is safe to show: control characters, those that reorder text, and bytes that are
 * not UTF-8 become \xNN. The caller frees it.
 */
char *text_printable(const char *text);
/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* The edits that turn one word into the other, ignoring case; for "did you mean". */
size_t text_distance(const char *a, const char *b);

/* Short text by value, so that it can be an argument: printf("%s", text_size(n).text). */
struct short_text {
	char text[32];
};

struct short_text text_duration(uint64_t nanoseconds); /* 850 us, 12.3 ms, 8.10 s */
struct short_text text_size(uint64_t bytes);	       /* 512 B, 1.5 MiB */
struct short_text text_count(uint64_t count);	       /* 1,234,567 */

/* These read a flag's value, allow space around it, and fail with a usage error naming `flag`. */
bool text_parse_number(const char *flag, const char *text, uint64_t low, uint64_t high,
		       uint64_t *number, struct error *err);
/* Seconds with a fraction, or with a unit: ns, us, ms, s, m, h, d. */
bool text_parse_duration(const char *flag, const char *text, uint64_t *nanoseconds,
			 struct error *err);
/* Bytes, or with a unit: k, KB, KiB and so on for M and G, all powers of 1024. */
bool text_parse_size(const char *flag, const char *text, uint64_t *bytes, struct error *err);
