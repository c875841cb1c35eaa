// SPDX-License-Identifier: GPL-2.0-or-later
/* Formats and prints errors. */
#include "base/error.h"

#include <errno.h>
#include <pthread.h>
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

static char last_words[512];

/* Destructors run after atexit() handlers, one of which gives the terminal back. */
__attribute__((destructor)) static void error_print_last_words(void)
{
	if (*last_words)
		fprintf(stderr, "sampletop: %s\n", last_words);
}

void error_exit(const char *format, ...)
{
	static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
	va_list args;

	pthread_mutex_lock(&first);
	va_start(args, format);
	vsnprintf(last_words, sizeof(last_words), format, args);
	va_end(args);
	exit(1);
}
