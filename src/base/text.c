// SPDX-License-Identifier: GPL-2.0-or-later
/* Escapes text, and formats and parses numbers with units. */
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <wchar.h>

#include "base/buffer.h"
#include "base/clock.h"

static bool text_is_unsafe(wchar_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff || c > 0x10ffff;
}

/* Names are UTF-8 whatever the user's locale is. Set once, and constant after that. */
static locale_t utf8;

static void text_load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

char *text_printable(const char *text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	size_t plain = 0;

	while (text[plain] >= ' ' && text[plain] <= '~')
		plain++;
	if (!text[plain])
		return mem_strdup(text);

	pthread_once(&once, text_load_utf8);

	locale_t before = uselocale(utf8);
	struct buffer out = { 0 };

	for (size_t left = strlen(text), size; left; text += size, left -= size) {
		wchar_t c;

		size = mbrtowc(&c, text, left, &(mbstate_t){ 0 });
		if (size <= left && !text_is_unsafe(c)) {
			buffer_add(&out, text, size);
		} else {
			buffer_printf(&out, "\\x%02x", (unsigned char)*text);
			size = 1;
		}
	}
	uselocale(before);
	return buffer_text(&out);
}

char *text_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

size_t text_distance(const char *a, const char *b)
{
	size_t width = strlen(b);
	AUTO_FREE size_t *row = mem_alloc(width + 1, sizeof(*row));

	for (size_t j = 0; j <= width; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= width; j++) {
			bool differ =
				tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]);
			size_t best = MIN(diagonal + differ, MIN(row[j], row[j - 1]) + 1);

			diagonal = row[j];
			row[j] = best;
		}
	}
	return row[width];
}

/* Three significant digits, or the whole part if it has more. */
static struct short_text text_scaled(double value, const char *unit)
{
	struct short_text out;
	int decimals = value < 9.995 ? 2 : value < 99.95;

	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, unit);
	return out;
}

struct short_text text_duration(uint64_t nanoseconds)
{
	if (!nanoseconds)
		return (struct short_text){ "0 s" };
	if (nanoseconds < MSEC - USEC / 2)
		return text_scaled((double)nanoseconds / USEC, "us");
	if (nanoseconds < SEC - MSEC / 2)
		return text_scaled((double)nanoseconds / MSEC, "ms");
	return text_scaled((double)nanoseconds / SEC, "s");
}

struct short_text text_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	double value = (double)bytes;
	struct short_text out;
	size_t unit = 0;

	for (; value >= 1024 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1024;
	snprintf(out.text, sizeof(out.text), "%.*f %s", unit && value < 99.95, value, units[unit]);
	return out;
}

struct short_text text_count(uint64_t count)
{
	struct short_text out = { "" };
	char digits[24], *at = out.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return out;
}

bool text_parse_number(const char *flag, const char *text, uint64_t low, uint64_t high,
		       uint64_t *number, struct error *err)
{
	AUTO_FREE char *copy = mem_strdup(text);
	char *digits = text_trim(copy), *end;

	errno = 0;
	*number = strtoull(digits, &end, 10);
	if (isdigit((unsigned char)*digits) && !*end && !errno && *number >= low && *number <= high)
		return true;
	return error_usage(err, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
			   flag, low, high, text);
}

struct text_unit {
	const char *name;
	uint64_t scale;
};

/* `units` ends with a NULL name. */
static bool text_parse_scaled(const char *text, const struct text_unit *units, uint64_t *result)
{
	AUTO_FREE char *copy = mem_strdup(text);
	char *end;
	double value = strtod(copy, &end);

	if (end == copy)
		return false;
	end = text_trim(end);
	while (units->name && strcasecmp(end, units->name) != 0)
		units++;
	value *= (double)units->scale;
	if (!units->name || !(value >= 0 && value < 9e18))
		return false;
	*result = (uint64_t)(value + 0.5);
	return true;
}

bool text_parse_duration(const char *flag, const char *text, uint64_t *nanoseconds,
			 struct error *err)
{
	static const struct text_unit units[] = {
		{ "ns", 1 },	     { "us", USEC },	  { "\u00b5s", USEC },	{ "", SEC },
		{ "ms", MSEC },	     { "s", SEC },	  { "sec", SEC },	{ "m", 60 * SEC },
		{ "min", 60 * SEC }, { "h", 3600 * SEC }, { "d", 86400 * SEC }, { NULL, 0 },
	};

	return text_parse_scaled(text, units, nanoseconds) ||
	       error_usage(err, "%s takes a time such as 2.5, 500ms or 10m, not '%s'", flag, text);
}

bool text_parse_size(const char *flag, const char *text, uint64_t *bytes, struct error *err)
{
	static const struct text_unit units[] = {
		{ "", 1 },	{ "b", 1 },    { "k", KIB },   { "kb", KIB },
		{ "kib", KIB }, { "m", MIB },  { "mb", MIB },  { "mib", MIB },
		{ "g", GIB },	{ "gb", GIB }, { "gib", GIB }, { NULL, 0 },
	};

	return text_parse_scaled(text, units, bytes) ||
	       error_usage(err, "%s takes a size such as 64M or 2G, not '%s'", flag, text);
}
