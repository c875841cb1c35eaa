// SPDX-License-Identifier: GPL-2.0-or-later
/* A command that is forked at once, waits while it is being attached to, and then runs. */
#pragma once
#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

enum launch_output {
	LAUNCH_AS_IS,
	LAUNCH_STDOUT_TO_STDERR,
	LAUNCH_OFF_TERMINAL, /* in a session of its own: /dev/null and the log stand in */
};

struct launch {
	char *const *command;
	pid_t pid; /* 0 if there is none */
	int gate;  /* to the waiting child */
	int ended; /* readable once it has ended */
	int log;   /* readable when it has written; -1 unless LAUNCH_OFF_TERMINAL */
	bool has_session;
};

/* The file that exec would run for this name; or NULL, with errno. The caller frees it. */
char *launch_find_program(const char *name);
/* Call it before making threads or changing limits and signals, which the command would inherit. */
bool launch_prepare(struct launch *launch, char *const *command, enum launch_output output,
		    struct error *err);
/* Sets a variable in the environment of the command, which must still be waiting. */
void launch_set_variable(struct launch *launch, const char *name, const char *value);
/* Lets it run, and returns once exec has worked or failed. */
bool launch_release(struct launch *launch, struct error *err);
/* Its status as a shell gives it, or -1 while it runs. Safe in any thread. */
int launch_status(const struct launch *launch);
void launch_signal(const struct launch *launch, int signal);
/* Adds its new output to the log, and drops the log's oldest lines to keep it small. */
void launch_read_log(struct launch *launch, struct buffer *log);
/* A command that was never released ends unrun. One that runs is left running. */
void launch_deinit(struct launch *launch);
