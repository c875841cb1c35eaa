// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"

PRINTF(3, 0) static void error_fill(struct error *err, bool usage, const char *format, va_list args)
{
	struct error filled = { .usage = usage };

	vsnprintf(filled.message, sizeof(filled.message), format, args);
	*err = filled;
}

bool error_set(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_fill(err, false, format, args);
	va_end(args);
	return false;
}

bool error_usage(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_fill(err, true, format, args);
	va_end(args);
	return false;
}

bool error_errno(struct error *err, const char *format, ...)
{
	int number = errno;
	va_list args;

	va_start(args, format);
	error_fill(err, false, format, args);
	va_end(args);
	error_set(err, "%s: %s", err->message, strerror(number));
	err->number = number;
	return false;
}

int error_print(const struct error *err)
{
	error_warn("%s", err->message);
	return err->usage ? 2 : 1;
}

void error_warn(const char *format, ...)
{
	struct error line;
	va_list args;

	va_start(args, format);
	error_fill(&line, false, format, args);
	va_end(args);

	AUTO_FREE char *safe = text_printable(line.message);

	fprintf(stderr, "sampletop: %s\n", safe);
}
