// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/events/event.h"
#include "support/fuzz.h"

char *real_nearest(const char *sysfs, const char *word) __asm__("__real_event_name_nearest");
char *fuzz_nearest(const char *sysfs, const char *word) __asm__("__wrap_event_name_nearest");

/* Suggesting a name takes a hundred times as long as parsing, so few words get a suggestion. */
char *fuzz_nearest(const char *sysfs, const char *word)
{
	return strstr(word, "clez") ? real_nearest(sysfs, word) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = mem_strndup((const char *)data, size);
	struct event_list list = { 0 };
	struct error err = { 0 };

	/* The folder that the test makes, with PMUs and tracepoints that this machine may lack. */
	if (!event_list_parse(&list, text, "sys", &err) && !*err.message)
		abort();
	event_list_deinit(&list);
	return 0;
}
