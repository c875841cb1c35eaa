// SPDX-License-Identifier: GPL-2.0-or-later
/* The main function of every unit test program. */
// needs: check
#include "unit.h"

#include <errno.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

static TCase *cases;

void unit_add(const TTest *test)
{
	const char *only = getenv("ONLY");
	regex_t pattern;

	if (!cases)
		cases = tcase_create("unit");
	if (regcomp(&pattern, only ? only : "", REG_EXTENDED | REG_NOSUB))
		abort();
	if (!regexec(&pattern, test->name, 0, NULL, 0))
		tcase_add_test(cases, test);
	regfree(&pattern);
}

uint64_t unit_random(uint64_t *seed)
{
	uint64_t x = *seed += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 31) * 0xd6e8feb86659fd93;
	x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
	return x ^ x >> 32;
}

int main(void)
{
	Suite *suite = suite_create(program_invocation_short_name);
	SRunner *runner = srunner_create(suite);

	tcase_set_timeout(cases, 300);
	suite_add_tcase(suite, cases);
	srunner_set_tap(runner, "-");
	srunner_run_all(runner, CK_SILENT);

	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed != 0;
}
