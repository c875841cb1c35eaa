// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * meter FILE [STEP...] -- COMMAND...
 *
 * Measures a command. With no step it runs to its end, and one line goes to FILE. With steps it
 * runs on a terminal of its own, each step writes a line as it ends, and then it is ended.
 *
 *   await=REGEX   until the command prints that
 *   send=KEYS
 *   sleep=SECONDS
 *
 * A line has the seconds since the start, the CPU seconds of all threads, and the peak resident
 * MiB. Only a run to the end counts the command's children.
 */
#include <err.h>
#include <poll.h>
#include <pty.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	PATIENCE = 900, /* seconds */
	TAIL = 4096	/* the output kept between reads, for text that arrives in pieces */
};

struct meter {
	FILE *out;
	pid_t pid;
	int terminal;
	uint64_t began;
	char text[TAIL + 65536];
	size_t length;
};

static double meter_seconds(const struct meter *meter)
{
	return (double)(clock_now() - meter->began) / SEC;
}

static void meter_write(const struct meter *meter, double cpu, long kib)
{
	fprintf(meter->out, "%.6f %.6f %.1f\n", meter_seconds(meter), cpu, (double)kib / 1024);
}

static void meter_mark(const struct meter *meter)
{
	char line[256];
	clockid_t clock;
	long peak = 0;

	snprintf(line, sizeof(line), "/proc/%d/status", meter->pid);

	FILE *status = fopen(line, "re");

	if (!status || clock_getcpuclockid(meter->pid, &clock))
		errx(1, "the command has gone");
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmHWM:", 6))
			peak = strtol(line + 6, NULL, 10);
	fclose(status);
	meter_write(meter, (double)clock_read(clock) / SEC, peak);
}

/* Reads the terminal until its text matches, if there is a pattern, or the seconds have passed. */
static int meter_watch(struct meter *meter, const regex_t *pattern, double seconds)
{
	double until = meter_seconds(meter) + seconds;

	for (double left; (left = until - meter_seconds(meter)) > 0;) {
		struct pollfd ready = { .fd = meter->terminal, .events = POLLIN };

		if (poll(&ready, 1, (int)(left * 1000) + 1) <= 0)
			continue;
		if (meter->length > TAIL) {
			memmove(meter->text, meter->text + meter->length - TAIL, TAIL + 1);
			meter->length = TAIL;
		}

		ssize_t got = read(meter->terminal, meter->text + meter->length,
				   sizeof(meter->text) - meter->length - 1);

		if (got <= 0)
			errx(1, "the command ended early, after: %s", meter->text);
		meter->length += got;
		meter->text[meter->length] = 0;
		if (pattern && !regexec(pattern, meter->text, 0, NULL, 0))
			return 1;
	}
	return 0;
}

static void meter_step(struct meter *meter, const char *step)
{
	const char *value = strchrnul(step, '=') + 1;
	regex_t pattern;

	meter->text[meter->length = 0] = 0;
	if (!strncmp(step, "sleep=", 6)) {
		meter_watch(meter, NULL, strtod(value, NULL));
	} else if (!strncmp(step, "send=", 5)) {
		if (write(meter->terminal, value, strlen(value)) < 0)
			err(1, "%s", step);
	} else if (!strncmp(step, "await=", 6) && !regcomp(&pattern, value, REG_EXTENDED)) {
		if (!meter_watch(meter, &pattern, PATIENCE))
			errx(1, "'%s' never appeared", value);
		regfree(&pattern);
	} else {
		errx(2, "bad step '%s'", step);
	}
	meter_mark(meter);
}

static int meter_wait(const struct meter *meter)
{
	struct rusage usage;
	struct timeval cpu;
	int status;

	if (wait4(meter->pid, &status, 0, &usage) < 0)
		err(1, "wait");
	timeradd(&usage.ru_utime, &usage.ru_stime, &cpu);
	meter_write(meter, (double)cpu.tv_sec + (double)cpu.tv_usec / 1e6, usage.ru_maxrss);
	return status != 0;
}

int main(int argc, char **argv)
{
	static struct meter meter;
	struct winsize size = { .ws_row = 40, .ws_col = 120 };
	int dashes = 2;

	while (dashes < argc && strcmp(argv[dashes], "--") != 0)
		dashes++;
	if (dashes + 1 >= argc)
		errx(2, "usage: meter FILE [STEP...] -- COMMAND...");
	meter.out = fopen(argv[1], "we");
	if (!meter.out)
		err(1, "%s", argv[1]);
	meter.began = clock_now();
	meter.pid = dashes > 2 ? forkpty(&meter.terminal, NULL, NULL, &size) : fork();
	if (meter.pid <= 0) {
		if (meter.pid == 0)
			execvp(argv[dashes + 1], argv + dashes + 1);
		err(127, "%s", argv[dashes + 1]);
	}
	if (dashes == 2)
		return meter_wait(&meter);
	for (int i = 2; i < dashes; i++)
		meter_step(&meter, argv[i]);
	kill(-meter.pid, SIGKILL);
	return waitpid(meter.pid, NULL, 0) < 0;
}
