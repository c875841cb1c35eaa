/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A profile and whatever makes it grow: a live capture, or a file being read. One thread uses a
 * session and its profile: it polls `fd`, calls session_pull(), and queries.
 */
#pragma once

#include <signal.h>

#include "base/buffer.h"
#include "capture/source.h"
#include "profile/profile.h"
#include "symbols/symbols.h"

enum session_state {
	SESSION_LIVE,	   /* capturing on this machine */
	SESSION_LOADING,   /* reading what a file already holds */
	SESSION_FOLLOWING, /* waiting on a pipe, or on a file that is still being written */
	SESSION_FINISHING, /* capture is over, and the last names are on their way */
	SESSION_ENDED,	   /* the profile will not change again */
};

struct session {
	const struct session_ops *ops;
	struct profile profile;
	enum session_state state;
	bool is_replay;
	double progress;       /* while loading: 0 to 1, or negative if unknown */
	int fd;		       /* readable when session_pull() has something to do */
	const char *path;      /* of the file that is read or written, or NULL */
	uint64_t file_size;    /* bytes written so far */
	const char *kept_path; /* where the earlier file of that name is now, or NULL */
	uint64_t sample_count; /* of a live run, evicted ones too */

	pid_t command_pid; /* of a command that the session launched */
	bool command_running;
	int command_status;    /* as a shell gives it, once it has ended */
	bool has_busy_signals; /* one of its threads gets a signal for each sample */
	struct buffer log;     /* the end of the command's output, where that is captured */
};

/* Only `pull` and `destroy` are required. */
struct session_ops {
	bool (*pull)(struct session *session, struct error *err);
	void (*stop)(struct session *session);
	void (*signal_command)(struct session *session, int signal);
	void (*time_calls)(struct session *session, const char *function);
	void (*destroy)(struct session *session); /* frees the struct that holds the session */
};

struct session_options {
	struct capture_options capture;
	struct target target;
	VEC(const char *) guest_symbols; /* [VM=]FILE */
	uint64_t duration;		 /* 0 for no limit */
	const char *command_line;

	const char *output; /* a file to record to, "-", or NULL */
	/* With either, only so much is held, and the output is left to session_save(). */
	uint64_t keep_time;
	size_t keep_size;
	size_t memory;	     /* for the whole run; 0 is SESSION_MEMORY */
	bool capture_output; /* the command reads /dev/null and writes to the log */
	bool interactive;    /* a screen will show it, and handle signals */
};

#define SESSION_MEMORY (256 * MIB)

static inline bool session_keeps(const struct session_options *options)
{
	return options->keep_time || options->keep_size;
}

/* The signals that end or steer a run. Unless it is interactive, session_start() blocks them. */
sigset_t session_signals(void);
/* Reads the files of --guest-symbols, each given as [VM=]FILE. */
bool session_add_guests(struct symbols *symbols, const char *const *files, size_t count,
			struct error *err);

/* Checks everything, then launches any command and starts to capture. Keeps `options`. */
struct session *session_start(struct session_options *options, struct error *err);

struct replay_options {
	bool follow;	      /* wait for more of a file that is still being written */
	bool no_lines;	      /* perf.data: skip debug info */
	bool no_arguments;    /* perf.data: leave out its command line */
	const char *event;    /* perf.data: if it names one core type's event, that is not merged */
	size_t sample_memory; /* older samples than fit in this go to a sample_file; 0 for none */
	size_t memory_target, memory_limit; /* as in struct profile */
	/* Unless `to` is 0, the segments that these times do not need may be left out. */
	uint64_t from, to;
	const char *const *guest_symbols;
	size_t guest_symbol_count;
};

/* A recording or a perf.data; "-" is stdin. Damage becomes loss and notice rows. */
struct session *session_open(const char *path, const struct replay_options *options,
			     struct error *err);

/* Adds what is ready, without waiting, and in well under 50 ms. A failure ends the session.
 * Go on pulling a live one after its end, for its command's output and status. */
bool session_pull(struct session *session, struct error *err);
/* Pulls until the session has ended. */
bool session_wait(struct session *session, struct error *err);
/* Asks it to end. Keep pulling until it has, so that a recording is finished. */
void session_stop(struct session *session);
/* Does nothing unless a launched command is running. */
void session_signal_command(struct session *session, int signal);
/*
 * Starts timing a function, named as for --calls, or stops if it is being timed. A notice tells how
 * that went. False unless the session is capturing.
 */
bool session_time_calls(struct session *session, const char *function);
/* Writes the profile as it is in memory to a new recording. */
bool session_save(const struct session *session, const char *path, struct error *err);
void session_destroy(struct session *session);
