// SPDX-License-Identifier: GPL-2.0-or-later
#include "capture/target/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"

#define LOG_BYTES (256 * KIB)

/* 0, or the errno that exec would give. */
static int launch_try_path(const char *path)
{
	struct stat file;

	if (stat(path, &file) || eaccess(path, X_OK))
		return errno;
	return S_ISDIR(file.st_mode) ? EISDIR : 0;
}

char *launch_find_program(const char *name)
{
	if (strchr(name, '/'))
		return (errno = launch_try_path(name)) ? NULL : mem_strdup(name);

	const char *given = getenv("PATH");
	AUTO_FREE char *folders = mem_strdup(given ? given : "/bin:/usr/bin");
	char *rest = folders;
	int number = ENOENT;

	for (const char *folder; *name && (folder = strsep(&rest, ":"));) {
		char *path = mem_printf("%s/%s", *folder ? folder : ".", name);
		int outcome = launch_try_path(path);

		if (!outcome)
			return path;
		if (outcome == EACCES && !access(path, F_OK))
			number = outcome;
		free(path);
	}
	errno = number;
	return NULL;
}

static bool launch_refuse(const char *name, int number, struct error *err)
{
	if (number == ENOENT && !strchr(name, '/'))
		return error_set(err, "cannot run %s: no such command in PATH; %s%s", name,
				 access(name, X_OK) ? "check its name" : "for the one here, use ./",
				 access(name, X_OK) ? "" : name);
	if (number == EACCES)
		return error_set(err, "cannot run %s: permission denied; is it executable?", name);
	return error_set(err, "cannot run %s: %s", name, strerror(number));
}

static void launch_leave_terminal(int log)
{
	setsid();
	if (isatty(STDIN_FILENO)) {
		close(STDIN_FILENO);
		open("/dev/null", O_RDONLY);
	}
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd))
			dup2(log, fd);
}

/* The gate brings NAME=VALUE strings, and then an empty one. False if it closes before that. */
static bool launch_await_release(int gate)
{
	struct buffer variable = { 0 };

	for (char byte; read(gate, &byte, 1) == 1;) {
		if (!byte && !variable.count)
			return true;
		buffer_add(&variable, &byte, 1);
		if (!byte) {
			putenv(variable.at);
			variable = (struct buffer){ 0 };
		}
	}
	vec_free(&variable);
	return false;
}

static _Noreturn void launch_child(char *const *command, enum launch_output output, int gate,
				   int log)
{
	if (output == LAUNCH_OFF_TERMINAL)
		launch_leave_terminal(log);
	else if (output == LAUNCH_STDOUT_TO_STDERR)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (launch_await_release(gate)) {
		execvp(command[0], command);
		send(gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	}
	_exit(127);
}

bool launch_prepare(struct launch *launch, char *const *command, enum launch_output output,
		    struct error *err)
{
	int gate[2], log[2] = { -1, -1 };
	/* It is looked for now, so that a typing error costs no earlier recording. */
	AUTO_FREE char *program = launch_find_program(command[0]);
	bool off_terminal = output == LAUNCH_OFF_TERMINAL;

	if (!program)
		return launch_refuse(command[0], errno, err);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) ||
	    (off_terminal && pipe2(log, O_CLOEXEC)))
		return error_errno(err, "cannot launch %s", command[0]);

	pid_t pid = fork();

	if (pid < 0)
		return error_errno(err, "cannot launch %s", command[0]);
	if (!pid) {
		close(gate[0]);
		launch_child(command, output, gate[1], log[1]);
	}
	/* Where it is ignored, a child's status is thrown away. */
	signal(SIGCHLD, SIG_DFL);
	file_close_at(&gate[1]);
	file_close_at(&log[1]);
	if (off_terminal)
		fcntl(log[0], F_SETFL, O_NONBLOCK);
	*launch = (struct launch){ .command = command,
				   .pid = pid,
				   .gate = gate[0],
				   .ended = (int)syscall(SYS_pidfd_open, pid, 0),
				   .log = log[0],
				   .has_session = off_terminal };
	return launch->ended >= 0 || error_errno(err, "cannot watch %s", command[0]);
}

void launch_set_variable(struct launch *launch, const char *name, const char *value)
{
	AUTO_FREE char *variable = mem_printf("%s=%s", name, value);

	file_write_quietly(launch->gate, variable, strlen(variable) + 1);
}

bool launch_release(struct launch *launch, struct error *err)
{
	int number = 0;

	send(launch->gate, "", 1, MSG_NOSIGNAL);
	TEMP_FAILURE_RETRY(recv(launch->gate, &number, sizeof(number), MSG_WAITALL));
	file_close_at(&launch->gate);
	/* The file itself was found before. */
	if (number == ENOENT)
		return error_set(err, "cannot run %s: its interpreter or dynamic loader is missing",
				 launch->command[0]);
	return !number || launch_refuse(launch->command[0], number, err);
}

int launch_status(const struct launch *launch)
{
	siginfo_t info = { 0 };

	/* It stays a zombie, so its pid is not used again and its times can still be read. */
	if (waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) || !info.si_pid)
		return -1;
	/* A tracer is told of stops whether or not it asks. */
	if (info.si_code == CLD_TRAPPED)
		return -1;
	return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

void launch_signal(const struct launch *launch, int signal)
{
	kill(launch->has_session ? -launch->pid : launch->pid, signal);
}

void launch_read_log(struct launch *launch, struct buffer *log)
{
	char bytes[64 * KIB];

	if (launch->log < 0)
		return;

	ssize_t size = read(launch->log, bytes, sizeof(bytes));

	if (!size)
		file_close_at(&launch->log);
	if (size <= 0)
		return;
	buffer_add(log, bytes, (size_t)size);
	if (log->count > LOG_BYTES) {
		size_t old = log->count - LOG_BYTES / 2;
		const char *newline = memchr(log->at + old, '\n', 4 * KIB);

		vec_remove(log, 0, newline ? (size_t)(newline + 1 - log->at) : old);
	}
}

void launch_deinit(struct launch *launch)
{
	bool is_held = launch->gate >= 0;

	if (!launch->pid)
		return;
	file_close_at(&launch->gate);
	file_close_at(&launch->ended);
	file_close_at(&launch->log);
	waitpid(launch->pid, NULL, is_held ? 0 : WNOHANG);
}
