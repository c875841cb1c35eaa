// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For workloads with exactly known samples. Under `record -e page-faults -c 1`, FAULT(n) gives n
 * samples in the function that it is written in, with no frame below it.
 *
 * A ring holds only a few samples with their stacks, so each fault first waits until sampletop's
 * drain thread is idle. None is then lost, however busy the machine is. The profiler is the nearest
 * ancestor named sampletop, or else the process whose pid is in the file `profiler.pid`.
 */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A function that stays one, is called, and is returned from. */
#ifdef __clang__
#define NOINLINE __attribute__((noinline, disable_tail_calls))
#else
#define NOINLINE __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

enum {
	FAULT_PAGE = 65536, /* at least a page on every machine, and less than a huge one */
	FAULT_TEXT = 128
};

/* The start of a small file. Unlike stdio, this takes no fault of its own at each call. */
static inline bool fault_read(const char *path, char text[FAULT_TEXT])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, FAULT_TEXT - 1);

	if (fd >= 0)
		close(fd);
	text[size < 0 ? 0 : size] = '\0';
	return size > 0;
}

/* Or 0. */
static inline long fault_find_profiler(void)
{
	char path[64], text[FAULT_TEXT];

	for (long pid = getppid(); pid; pid = strtol(strrchr(text, ')') + 4, NULL, 10)) {
		snprintf(path, sizeof(path), "/proc/%ld/stat", pid);
		if (!fault_read(path, text))
			break;
		if (strstr(text, " (sampletop) "))
			return pid;
	}
	return fault_read("profiler.pid", text) ? strtol(text, NULL, 10) : 0;
}

/* Waits for the drain thread to start, and gives the file that names what it is blocked in. */
static inline bool fault_find_drain(char wchan[FAULT_TEXT])
{
	char path[FAULT_TEXT], text[FAULT_TEXT];
	long pid = fault_find_profiler(), tid = 0;

	while (!tid) {
		snprintf(path, sizeof(path), "/proc/%ld/task", pid);

		DIR *tasks = opendir(path);

		if (!tasks)
			return false;
		for (const struct dirent *task; !tid && (task = readdir(tasks));) {
			snprintf(path, sizeof(path), "/proc/%ld/task/%.16s/comm", pid,
				 task->d_name);
			if (fault_read(path, text) && !strcmp(text, "drain\n"))
				tid = strtol(task->d_name, NULL, 10);
		}
		closedir(tasks);
		if (!tid)
			usleep(1000);
	}
	snprintf(wchan, FAULT_TEXT, "/proc/%ld/task/%ld/wchan", pid, tid);
	return true;
}

/* A ring that is a quarter full wakes the drain thread, so while it is in epoll there is room. */
static inline void fault_wait_for_room(void)
{
	static __thread char wchan[FAULT_TEXT];
	char text[FAULT_TEXT];

	if (wchan[0] || fault_find_drain(wchan))
		while (fault_read(wchan, text) && !strstr(text, "poll"))
			usleep(100);
}

/* A page that has never been touched. Faults of lazy binding count here, not in the caller. */
static NOINLINE __attribute__((unused)) volatile char *fresh_page(void)
{
	static __thread void *page;

	if (page)
		munmap(page, FAULT_PAGE);
	page = mmap(NULL, FAULT_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		abort();
	fault_wait_for_room();
	return (volatile char *)page;
}

/* Maps all of this file's code, so that no function takes a fault when it is first entered. */
static __attribute__((constructor)) void touch_code(void)
{
	extern const char code_start[] __asm__("__ehdr_start")
		__attribute__((visibility("hidden")));
	extern const char code_end[] __asm__("_etext") __attribute__((visibility("hidden")));

	for (const volatile char *at = code_start; at < code_end; at += 4096)
		(void)*at;
	(void)*(const volatile char *)(code_end - 1);
}

#define FAULT(count)                                   \
	for (long left_ = (count); left_ > 0; left_--) \
	*fresh_page() = 1
