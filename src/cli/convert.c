// SPDX-License-Identifier: GPL-2.0-or-later
/* sampletop convert: a perf.data as a recording. */
#include "base/text.h"
#include "cli/command.h"
#include "pipeline/session.h"
#include "recording/writer.h"

struct convert_settings {
	const char *input, *output;
	struct replay_options replay;
	VEC(const char *) guest_symbols;
};

FLAG_TEXT(set_input, struct convert_settings, input)
FLAG_TEXT(set_output, struct convert_settings, output)
FLAG_LIST(set_guest_symbols, struct convert_settings, guest_symbols)
FLAG_SWITCH(set_no_inline, struct convert_settings, replay.no_lines)
FLAG_SWITCH(set_no_arguments, struct convert_settings, replay.no_arguments)

static const struct flag flags[] = {
	{ "output", 'o', "OUT", "the recording to write; - is stdout", set_output },
	{ "input", 'i', "IN", NULL, set_input },
	{ "guest-symbols", 0, "[VM=]FILE", "a guest's kallsyms or vmlinux", set_guest_symbols },
	{ "no-inline", 0, NULL, "skip debug info: no lines, inlined calls or code", set_no_inline },
	{ "no-args", 0, NULL, "leave out perf's command line", set_no_arguments },
};

static const struct flag_set convert_flags = FLAG_SET("Flags", flags);

static bool convert_parse(struct args *args, struct convert_settings *settings, struct error *err)
{
	if (!args_parse(args, (void *[]){ settings }, err))
		return false;
	if (args->words.count && settings->input)
		return error_usage(err, "convert reads one file, and was given two");
	if (args->words.count)
		settings->input = args->words.at[0];
	if (!settings->input || !settings->output)
		return error_usage(err, "convert needs both files: sampletop convert IN -o OUT");
	settings->replay.guest_symbols = settings->guest_symbols.at;
	settings->replay.guest_symbol_count = settings->guest_symbols.count;
	return writer_spares(settings->output, settings->input, err);
}

static void convert_summarise(const struct profile *profile, const struct writer *writer,
			      const char *output)
{
	uint64_t samples = 0;

	vec_for_each(segment, &profile->segments) {
		samples += (*segment)->rows.samples.count;
		vec_for_each(notice, &(*segment)->rows.notices)
			error_warn("%s", segment_text(*segment, notice->text));
	}
	if (writer_kept(writer))
		error_warn("the earlier file is now %s", writer_kept(writer));
	error_warn("wrote %s samples to %s (%s)", text_count(samples).text,
		   strcmp(output, "-") ? output : "standard output",
		   text_size(writer_size(writer)).text);
}

static bool convert(const struct convert_settings *settings, struct error *err)
{
	struct session *session = session_open(settings->input, &settings->replay, err);
	struct writer *writer = session ? writer_open(settings->output, err) : NULL;
	bool ok = writer && session_wait(session, err) &&
		  writer_add_profile(writer, &session->profile, err) && writer_finish(writer, err);

	if (ok)
		convert_summarise(&session->profile, writer, settings->output);
	writer_close(writer);
	session_destroy(session);
	return ok;
}

static int convert_run(struct args *args)
{
	struct convert_settings settings = { 0 };
	struct error err = { 0 };
	bool ok = convert_parse(args, &settings, &err) && convert(&settings, &err);

	vec_free(&settings.guest_symbols);
	return ok ? 0 : error_print(&err);
}

static const struct command command = {
	.name = "convert",
	.rank = 65,
	.usage = "IN -o OUT [FLAG...]",
	.summary = "write a perf.data as a small recording that needs no other file",
	.sets = { &convert_flags },
	.most_words = 1,
	.run = convert_run,
};

COMMAND(command);
