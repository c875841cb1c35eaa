// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A process that changes as it runs. Its arguments are steps:
 *
 *   load FILE     runs a plugin, prints its address, and unloads it
 *   memfd FILE    the same from a copy in memory
 *   remove FILE   loads a plugin and deletes it, and then runs it until it is killed
 *   leave FILE    ends the main thread, and runs the plugin in another until it is killed
 *   exec ...      becomes another program
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "burn.h"

#define FOREVER 600000

APART static void use(const char *path, long milliseconds, int removes)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*run)(long) = library ? (void (*)(long))dlsym(library, "run") : NULL;

	if (!run)
		exit(1);
	if (removes)
		unlink(path);
	printf("%p\n", (void *)run);
	fflush(stdout);
	run(milliseconds);
	dlclose(library);
}

static void use_from_memory(const char *path)
{
	int copy = memfd_create("plugin", 0);
	char name[32];

	sendfile(copy, open(path, O_RDONLY), NULL, 1 << 24);
	snprintf(name, sizeof(name), "/proc/self/fd/%d", copy);
	use(name, FOREVER, 0);
}

APART static void *survivor(void *path)
{
	use(path, FOREVER, 0);
	return NULL;
}

APART int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 1; i + 1 < argc; i += 2) {
		if (!strcmp(argv[i], "load")) {
			use(argv[i + 1], 100, 0);
		} else if (!strcmp(argv[i], "remove")) {
			use(argv[i + 1], FOREVER, 1);
		} else if (!strcmp(argv[i], "memfd")) {
			use_from_memory(argv[i + 1]);
		} else if (!strcmp(argv[i], "exec")) {
			execv(argv[i + 1], argv + i + 1);
		} else {
			pthread_create(&thread, NULL, survivor, argv[i + 1]);
			pthread_exit(NULL);
		}
	}
	return 0;
}
