// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * places FILE...: for each of the sorted addresses on stdin, in hex, prints its places in each
 * file, innermost first, as "ADDRESS<tab>FUNCTION<tab>FILE<tab>LINE".
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/vec.h"
#include "symbols/elf/reopened.h"

struct question {
	struct reopened *binary;
	VEC(uint64_t) addresses;
};

static void print_places(void *context, size_t index, const struct debuginfo_place *places,
			 size_t count)
{
	const struct question *question = context;
	uint64_t address = question->addresses.at[index];

	for (size_t i = 0; i < count; i++)
		printf("%" PRIx64 "\t%s\t%s\t%u\n", address,
		       places[i].function ?: reopened_symbol(question->binary, address).name,
		       places[i].file, places[i].line);
}

int main(int argc, char **argv)
{
	struct question question = { 0 };
	int status = 0;

	for (uint64_t address; scanf("%" SCNx64, &address) == 1;)
		vec_push(&question.addresses, address);
	for (int i = 1; i < argc; i++) {
		question.binary = reopened_open(argv[i], "", ARCH_HOST);
		if (question.binary)
			reopened_find_places(question.binary, question.addresses.at,
					     question.addresses.count, print_places, &question);
		status |= !question.binary;
		reopened_destroy(question.binary);
	}
	vec_free(&question.addresses);
	return status;
}
