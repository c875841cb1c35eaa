// SPDX-License-Identifier: GPL-2.0-or-later
/* Gives the rows their source text, and says which files are stale or missing. */
#include <errno.h>
#include <pwd.h>
#include <sys/stat.h>

#include "query/annotation/composer.h"
#include "query/site.h"

enum {
	FILES_NAMED_MAX = 4
};

enum problem {
	PROBLEM_CHANGED,
	PROBLEM_NEWER_THAN_BINARY,
	PROBLEM_NEWER_THAN_PROCESS,
	PROBLEM_NEWER_THAN_RUN,
	PROBLEM_UNREADABLE,
	PROBLEM_ONLY_RECORDED,
	PROBLEM_NONE
};

/*
 * Whose rights root reads source with. A recording can claim any user, so the file's owner counts
 * first. If no user was recorded, the binary's owner stands in, having chosen the paths.
 */
static uid_t reading_user(const struct composer *composer)
{
	const struct listing *listing = composer->annotation->listing;
	const char *recording = composer->style->recording;
	struct stat status;

	if (recording && !(strcmp(recording, "-") ? stat(recording, &status) : fstat(0, &status)) &&
	    status.st_uid)
		return status.st_uid;
	if (listing->user)
		return listing->user - 1;
	return composer->entries.at[0].body->in_file && !stat(listing->module, &status)
		       ? status.st_uid
		       : UID_NOBODY;
}

/* Files are opened once for the annotation, and brought up to date once for its rows. */
static struct source_use *use_file(struct composer *composer, const char *file)
{
	struct annotation *annotation = composer->annotation;

	vec_for_each(use, &composer->files)
		if (use->name == file)
			return use;

	struct source_file *source = map_get_pointer(&annotation->sources, (uintptr_t)file);

	if (!source) {
		source = source_file_open(composer->style->sources, file, reading_user(composer));
		map_put_pointer(&annotation->sources, (uintptr_t)file, source);
	}
	source_file_update(source, composer->query->profile, annotation->module,
			   composer->entries.at[0].body->build_id);
	vec_push(&composer->files, (struct source_use){ .name = file, .source = source });
	return &composer->files.at[composer->files.count - 1];
}

const char *composer_source_line(struct composer *composer, const char *file, uint32_t number)
{
	struct source_use *use = use_file(composer, file);
	enum line_origin origin;
	AUTO_FREE char *text = source_file_line(use->source, number, &origin);

	use->origins[origin] = true;
	return text ? composer_printf(composer, "%s", text) : "";
}

bool composer_has_line(struct composer *composer, const char *file, uint32_t number)
{
	enum line_origin origin;

	free(source_file_line(use_file(composer, file)->source, number, &origin));
	return origin != LINE_MISSING;
}

static enum problem problem_of(const struct composer *composer, const struct source_use *use)
{
	const struct source_file *source = use->source;
	bool has_binary = composer->entries.at[0].body->in_file;
	uint64_t built = has_binary ? reopened_time(composer->annotation->listing->file)
				    : query_run(composer->query->profile).began;

	if (use->origins[LINE_RECORDED] && source->recorded_newer)
		return *composer->annotation->module == '[' ? PROBLEM_NEWER_THAN_PROCESS
							    : PROBLEM_NEWER_THAN_BINARY;
	if (use->origins[LINE_MISSING] && (source->error || source->has_changed))
		return source->error ? PROBLEM_UNREADABLE : PROBLEM_CHANGED;
	if ((use->origins[LINE_FROM_DISK] || use->origins[LINE_MISSING]) && built &&
	    source->disk.modified > built)
		return has_binary ? PROBLEM_NEWER_THAN_BINARY : PROBLEM_NEWER_THAN_RUN;
	return source->has_changed ? PROBLEM_ONLY_RECORDED : PROBLEM_NONE;
}

static const char *describe_unreadable(struct composer *composer, const struct source_file *first,
				       const char *others)
{
	const char *advice = "";

	if (first->error == ENOENT) {
		advice = " If it is elsewhere, use --source-map FROM=TO.";
	} else if (first->error == EACCES && !geteuid()) {
		uid_t user = reading_user(composer);
		const struct passwd *entry = getpwuid(user);

		advice = composer_printf(composer, " Root reads it with the rights of %s.",
					 entry ? entry->pw_name
					       : composer_printf(composer, "user %u", user));
	}
	return composer_printf(composer, "Cannot read the source %s: %s%s%s.%s", first->path,
			       strerror(first->error), *others ? "; nor " : "", others, advice);
}

static const char *describe(struct composer *composer, enum problem problem,
			    const struct source_file *first, const char *others)
{
	static const char *const sentences[PROBLEM_NONE][2] = {
		[PROBLEM_CHANGED] = { "has changed since the run",
				      "lines that were not recorded are left blank" },
		[PROBLEM_NEWER_THAN_BINARY] = { "is newer than the binary", "lines may not match" },
		[PROBLEM_NEWER_THAN_PROCESS] = { "was changed after the process started",
						 "lines may not match" },
		[PROBLEM_NEWER_THAN_RUN] = { "is newer than this run", "lines may not match" },
		[PROBLEM_ONLY_RECORDED] = { "has changed since the run",
					    "these are the lines that were recorded" },
	};

	if (problem == PROBLEM_UNREADABLE)
		return describe_unreadable(composer, first, others);
	return composer_printf(composer, "%s %s%s%s: %s.", first->path, sentences[problem][0],
			       *others ? "; likewise " : "", others, sentences[problem][1]);
}

/* One sentence for all the files that have this problem, or NULL. */
static const char *summarise(struct composer *composer, enum problem problem)
{
	const struct source_file *first = NULL;
	const char *others = "";
	size_t count = 0;

	vec_for_each(use, &composer->files) {
		if (problem_of(composer, use) != problem)
			continue;
		if (!count++)
			first = use->source;
		else if (count <= FILES_NAMED_MAX)
			others = composer_printf(composer, "%s%s%s", others, *others ? ", " : "",
						 site_module_name(use->source->path));
	}
	if (count > FILES_NAMED_MAX)
		others = composer_printf(composer, "%s and %zu more", others,
					 count - FILES_NAMED_MAX);
	return first ? describe(composer, problem, first, others) : NULL;
}

void composer_add_source_notes(struct composer *composer)
{
	for (enum problem problem = 0; problem < PROBLEM_NONE; problem++) {
		const char *text = summarise(composer, problem);

		if (text && problem == PROBLEM_UNREADABLE)
			vec_push(&composer->annotation->notes, text);
		else if (text)
			vec_push(&composer->annotation->warnings, text);
	}
}
