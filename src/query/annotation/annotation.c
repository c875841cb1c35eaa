// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/annotation/annotation.h"

#include "query/annotation/composer.h"
#include "query/site.h"

const char *annotation_mode_title(enum annotation_mode mode)
{
	static const char *const names[ANNOTATION_MODES] = { "Source and assembly", "Source",
							     "Assembly" };

	return names[mode];
}

struct annotation *annotation_create(const char *function, const char *module)
{
	struct annotation *annotation = mem_new(struct annotation);

	annotation->listing = listing_create(function, module);
	annotation->function = annotation->listing->function;
	annotation->module = annotation->listing->module;
	return annotation;
}

struct annotation *annotation_follow(const struct annotation *from, const struct callee *callee)
{
	struct annotation *annotation = annotation_create(callee->function, callee->module);

	if (callee->address) {
		const struct body *caller = from->listing->bodies.at[0];

		annotation->listing->kind = from->listing->kind;
		annotation->listing->user = from->listing->user;
		listing_body(annotation->listing, (struct body){ .name = callee->function,
								 .build_id = caller->build_id,
								 .start = callee->address,
								 .arch = caller->arch });
	}
	return annotation;
}

void annotation_destroy(struct annotation *annotation)
{
	map_for_each(slot, &annotation->sources)
		source_file_destroy(slot->pointer);
	map_deinit(&annotation->sources);
	listing_destroy(annotation->listing);
	vec_free(&annotation->rows);
	vec_free(&annotation->notes);
	vec_free(&annotation->warnings);
	arena_deinit(&annotation->text);
	free(annotation);
}

static const char *why_no_code(const struct listing *listing, const struct body *body)
{
	if (body->arch != ARCH_X86_64 && body->arch != ARCH_ARM64)
		return "only x86-64 and arm64 code can be disassembled";
	switch (listing->kind) {
	case MODULE_FILE:
	case MODULE_VDSO:
		return "the profile does not hold this code, and the file that ran is not here";
	case MODULE_KERNEL:
		return "the kernel's code is recorded only by root, from /proc/kcore";
	case MODULE_JIT:
		return "code made at run time is not recorded";
	case MODULE_GUEST:
		return "a guest's code is not recorded";
	default:
		return "these addresses are in no known mapping";
	}
}

static void add_notes(struct composer *composer, bool has_lines)
{
	struct annotation *annotation = composer->annotation;
	const struct listing *listing = annotation->listing;
	const struct body *body = composer->entries.count ? composer->entries.at[0].body : NULL;

	if (!body) {
		vec_push(
			&annotation->notes,
			strcmp(listing->function, UNSAMPLED_FUNCTION) == 0
				? "This row is CPU time that no sample covers, so it has no code."
				: "This function has no samples in the selection, and its code is not available.");
		return;
	}
	if (listing->kind == MODULE_RUNTIME)
		return;
	if (!body->decoded)
		vec_push(&annotation->notes,
			 composer_printf(composer, "Only addresses are shown: %s.",
					 why_no_code(listing, body)));
	else if (has_lines && !body->in_file)
		vec_push(&annotation->notes,
			 composer_printf(composer,
					 "%s is gone or has changed, so only sampled instructions "
					 "have their lines.",
					 listing->module));
	if (*listing->advice)
		vec_push(&annotation->notes,
			 composer_printf(composer, "%s: %s.", site_module_name(listing->module),
					 listing->advice));
}

static void compose(struct composer *composer)
{
	struct annotation *annotation = composer->annotation;
	uint64_t addresses = 1;
	bool has_lines = false;

	composer_gather(composer);
	vec_for_each(entry, &composer->entries) {
		has_lines |= entry->place && entry->place->line;
		addresses |= entry->operation.address;
	}
	add_notes(composer, has_lines);
	annotation->address_digits = (67 - __builtin_clzll(addresses)) / 4;
	annotation->mode = has_lines ? composer->style->mode : ANNOTATION_ASSEMBLY;
	if (annotation->listing->kind == MODULE_RUNTIME)
		annotation->mode = ANNOTATION_SOURCE;
	if (annotation->mode == ANNOTATION_SOURCE)
		composer_by_line(composer);
	else if (composer->entries.count)
		composer_by_address(composer, annotation->mode == ANNOTATION_BOTH);
	composer_arrows(annotation);
}

bool annotation_update(struct annotation *annotation, const struct query *query,
		       const struct annotation_style *style)
{
	struct listing *listing = annotation->listing;
	struct composer composer = { annotation, query, style, .entries = { 0 } };

	if (!listing_tally(listing, query))
		return false;
	vec_for_each(body, &listing->bodies)
		(*body)->decoded &= listing->intel == style->intel;
	listing->intel = style->intel;
	annotation->figures = listing->figures;
	annotation->whole = listing->whole;
	annotation->weighs_bytes = query_event_type(query)->unit == UNIT_BYTES;
	annotation->rows.count = annotation->notes.count = annotation->warnings.count = 0;
	arena_reset(&annotation->text, MIB);
	compose(&composer);
	composer_add_source_notes(&composer);
	composer_deinit(&composer);
	return true;
}

/* Negative if the row at `a` comes first among the hottest. */
static int compare_heat(const struct annotation *annotation, size_t a, size_t b)
{
	const struct figures *first = &annotation->rows.at[a].figures;
	const struct figures *second = &annotation->rows.at[b].figures;

	return COMPARE(second->self, first->self) ?: COMPARE(second->calls, first->calls) ?:
	       COMPARE(a, b);
}

size_t annotation_next_hottest(const struct annotation *annotation, size_t after)
{
	enum annotation_row_kind kind =
		annotation->mode == ANNOTATION_SOURCE ? ANNOTATION_LINE : ANNOTATION_INSTRUCTION;
	size_t best = SIZE_MAX;

	for (size_t i = 0; i < annotation->rows.count; i++) {
		const struct annotation_row *row = &annotation->rows.at[i];

		if (row->kind == kind && (row->figures.self || row->figures.calls) &&
		    (after == SIZE_MAX || compare_heat(annotation, after, i) < 0) &&
		    (best == SIZE_MAX || compare_heat(annotation, i, best) < 0))
			best = i;
	}
	return best;
}
