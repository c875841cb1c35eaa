/*
 * A process that changes as it runs. Its arguments are steps:
 *
 *   load FILE     runs a plugin, prints its address, and unloads it
 *   remove FILE   loads a plugin, deletes it, and serves it
 *   memfd FILE    serves a plugin from a copy in memory
 *   leave FILE    ends the main thread, and serves a plugin in another
 *   serve self    serves own(), which takes 6 faults
 *   call self     calls own()
 *   exec ...      becomes another program
 *
 * To serve is to print a line, wait for the file `go`, run, create the file `done`, and stay.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>

#include "faults.h"

typedef void function(void);

static NOINLINE void own(void)
{
	FAULT(6);
}

static NOINLINE void serve(function *run)
{
	prctl(PR_SET_PTRACER,
	      PR_SET_PTRACER_ANY); /* lets the profiler read our memory under Yama */
	puts("ready");
	fflush(stdout);
	while (access("go", F_OK))
		usleep(10000);
	run();
	close(creat("done", 0600));
	pause();
}

static function *find_run(void *library)
{
	if (!library)
		exit(1);
	return (function *)dlsym(library, "run");
}

static NOINLINE void load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	function *run = find_run(library);
	Dl_info where;

	dladdr((void *)run, &where);
	printf("%p\n", where.dli_fbase);
	fflush(stdout);
	run();
	dlclose(library);
}

static function *load_from_memory(const char *path)
{
	int copy = memfd_create("plugin", 0);
	char name[32];

	sendfile(copy, open(path, O_RDONLY), NULL, 1 << 24);
	snprintf(name, sizeof(name), "/proc/self/fd/%d", copy);
	return find_run(dlopen(name, RTLD_NOW));
}

static NOINLINE void *survivor(void *path)
{
	serve(find_run(dlopen(path, RTLD_NOW)));
	return NULL;
}

NOINLINE int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 1; i + 1 < argc; i += 2) {
		const char *step = argv[i];
		char *path = argv[i + 1];

		if (!strcmp(step, "load")) {
			load(path);
		} else if (!strcmp(step, "remove")) {
			function *run = find_run(dlopen(path, RTLD_NOW));

			unlink(path);
			serve(run);
		} else if (!strcmp(step, "memfd")) {
			serve(load_from_memory(path));
		} else if (!strcmp(step, "serve")) {
			serve(own);
		} else if (!strcmp(step, "call")) {
			own();
		} else if (!strcmp(step, "exec")) {
			execv(path, argv + i + 1);
		} else {
			pthread_create(&thread, NULL, survivor, path);
			pthread_exit(NULL);
		}
	}
	return 0;
}
