// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the key table as the manual has it. */
#include <stdio.h>
#include <string.h>

#include "ui/frame/view.h"

/* Where a key works, unless that is in every tab. */
static void print_scope(unsigned scope)
{
	const char *gap = " (";
	size_t tabs = 0;

	for (size_t tab = 0; tab < VIEW_TABS; tab++)
		tabs += (view_tabs[tab]->scope & scope) != 0;
	if (tabs == VIEW_TABS)
		return;
	for (size_t tab = 0; tab < VIEW_TABS; tab++) {
		if (view_tabs[tab]->scope & scope) {
			printf("%s%s", gap, view_tabs[tab]->title);
			gap = ", ";
		}
	}
	if (scope & SCOPE_ANNOTATION) {
		printf("%sannotation", gap);
		gap = ", ";
	}
	if (scope & SCOPE_TEXT)
		printf("%shelp, output", gap);
	printf(")");
}

int main(void)
{
	for (const struct binding *binding = bindings; binding->action; binding++) {
		if (binding->section)
			printf("%s.Ss %s\n.Bl -tag -width \"Esc Backspace\" -compact\n",
			       binding == bindings ? "" : ".El\n", binding->section);
		printf(".It Ic \"\\&%s\"\n%s", keys_list(binding).text, binding->help);
		print_scope(binding->scope);
		printf("\n");
	}
	printf(".El\n");
	return 0;
}
