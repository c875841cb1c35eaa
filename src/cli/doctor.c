// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop doctor: runs the checks and prints their results. */
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "cli/doctor_checks.h"
#include "cli/command.h"

enum {
	MARGIN = 19, /* the verdict and the name */
	TEXT_WIDTH = 80 - MARGIN
};

/* Wraps text into the right-hand column, where the cursor is. */
static void doctor_wrap(const char *text)
{
	while (strlen(text) > TEXT_WIDTH) {
		const char *space = memrchr(text, ' ', TEXT_WIDTH + 1);

		if (!space)
			break;
		printf("%.*s\n%*s", (int)(space - text), text, MARGIN, "");
		text = space + 1;
	}
	puts(text);
}

/* What follows the remedy's last ": " is a command, and stays on one line to be pasted. */
static void doctor_print_remedy(const char *remedy)
{
	const char *command = NULL;

	for (const char *colon = remedy; (colon = strstr(colon, ": ")); colon++)
		command = colon + 2;

	AUTO_FREE char *words =
		mem_printf("To fix it, %.*s",
			   (int)(command ? command - 1 - remedy : (int)strlen(remedy)), remedy);

	printf("%*s", MARGIN, "");
	doctor_wrap(words);
	if (command)
		printf("%*s  %s\n", MARGIN, "", command);
}

static void doctor_print(const struct doctor_check *check, const struct finding *finding)
{
	static const char *const verdicts[] = { "ok", "limited", "FAILED" };
	AUTO_FREE char *cause = text_printable(finding->diagnosis.cause);
	AUTO_FREE char *text = finding->verdict == VERDICT_OK
				       ? mem_strdup(cause)
				       : mem_printf("%s: %s.", check->consequence, cause);

	printf("%-8s %-9s ", verdicts[finding->verdict], check->name);
	doctor_wrap(text);
	if (finding->diagnosis.remedy[0])
		doctor_print_remedy(finding->diagnosis.remedy);
}

static bool doctor_is_named(const struct args *args, const char *name)
{
	for (size_t i = 0; i < args->words.count; i++)
		if (!strcasecmp(args->words.at[i], name))
			return true;
	return false;
}

static bool doctor_check_name(const char *word, struct error *err)
{
	struct buffer names = { 0 };

	for (const struct doctor_check *check = doctor_checks; check->name; check++)
		if (!strcasecmp(word, check->name))
			return true;
	for (const struct doctor_check *check = doctor_checks; check->name; check++)
		buffer_printf(&names, "%s%s", names.count ? ", " : "", check->name);
	error_usage(err, "unknown check '%s'; there are: %s", word, buffer_text(&names));
	vec_free(&names);
	return false;
}

static int doctor_run(struct args *args)
{
	struct error err;

	if (!args_parse(args, NULL, &err))
		return error_print(&err);
	for (size_t i = 0; i < args->words.count; i++)
		if (!doctor_check_name(args->words.at[i], &err))
			return error_print(&err);

	struct finding sampling = doctor_checks[0].run();
	bool all = !args->words.count, bad = all && sampling.verdict != VERDICT_OK;

	for (const struct doctor_check *check = doctor_checks; check->name; check++) {
		struct finding finding = sampling;

		if (!all && !doctor_is_named(args, check->name))
			continue;
		if (check->needs_sampling && sampling.verdict != VERDICT_OK) {
			printf("%-8s %-9s not tried, because sampling failed\n", "-", check->name);
		} else {
			if (check != doctor_checks)
				finding = check->run();
			doctor_print(check, &finding);
		}
		bad |= !all && finding.verdict != VERDICT_OK;
	}
	return bad;
}

static const struct command command = {
	.name = "doctor",
	.rank = 100,
	.usage = "[CHECK...]",
	.summary = "check this machine, and print how to fix each problem",
	.most_words = SIZE_MAX,
	.run = doctor_run,
};
COMMAND(command);
