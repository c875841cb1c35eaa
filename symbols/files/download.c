// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/files/download.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "symbols/files/path.h"

enum {
	WORKERS_MAX = 3 /* so that one large file does not hold up the rest */
};

/* Loaded on first use: with libcurl and TLS it would slow every start by more than our own work. */
struct library {
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_debuginfo) *find_debuginfo;
	__typeof__(debuginfod_set_progressfn) *set_progressfn;
};

struct job {
	struct downloader *downloader;
	struct job *next; /* in the queue */
	char *build_id;
	enum download_state state;
	uint64_t received, size; /* size is 0 while unknown */
	int error;
	char *path; /* in the client's cache */
};

struct downloader {
	struct library library;
	bool library_sought;
	struct map jobs; /* by the hash of their build id */
	pthread_t workers[WORKERS_MAX];
	size_t worker_count;

	pthread_mutex_t lock; /* guards what follows, and the jobs' progress */
	pthread_cond_t changed;
	struct job *first, *last;
	bool stopping;
};

/* The client's callback has no argument for it. */
static _Thread_local struct job *current_job;

static bool load_library(struct downloader *downloader)
{
	struct library *library = &downloader->library;
	void *handle = downloader->library_sought ? NULL : dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);

	downloader->library_sought = true;
	if (handle) {
		library->begin = dlsym(handle, "debuginfod_begin");
		library->end = dlsym(handle, "debuginfod_end");
		library->find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
		library->set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
	}
	return library->begin && library->end && library->find_debuginfo && library->set_progressfn;
}

/* Returns nonzero to abandon the download. */
static int note_progress(debuginfod_client *client UNUSED, long received, long size)
{
	struct downloader *downloader = current_job->downloader;

	pthread_mutex_lock(&downloader->lock);
	/* Until a server answers, the first number only counts the calls. */
	if (size > 0) {
		current_job->received = MAX(received, 0);
		current_job->size = size;
	}

	bool stopping = downloader->stopping;

	pthread_mutex_unlock(&downloader->lock);
	return stopping;
}

/* NULL when it is time to stop. */
static struct job *take_job(struct downloader *downloader)
{
	pthread_mutex_lock(&downloader->lock);
	while (!downloader->first && !downloader->stopping)
		pthread_cond_wait(&downloader->changed, &downloader->lock);

	struct job *job = downloader->stopping ? NULL : downloader->first;

	if (job)
		downloader->first = job->next;
	pthread_mutex_unlock(&downloader->lock);
	return job;
}

static void finish_job(struct job *job, int error, char *path)
{
	pthread_mutex_lock(&job->downloader->lock);
	job->state = error ? DOWNLOAD_FAILED : DOWNLOAD_DONE;
	job->error = error;
	job->path = path;
	pthread_mutex_unlock(&job->downloader->lock);
}

static void *work(void *argument)
{
	struct downloader *downloader = argument;
	const struct library *library = &downloader->library;
	debuginfod_client *client = library->begin();

	if (client)
		library->set_progressfn(client, note_progress);
	while ((current_job = take_job(downloader))) {
		const unsigned char *id = (const unsigned char *)current_job->build_id;
		char *path = NULL;
		AUTO_CLOSE int fd =
			client ? library->find_debuginfo(client, id, 0, &path) : -ENOMEM;

		finish_job(current_job, fd < 0 ? -fd : 0, path);
	}
	if (client)
		library->end(client);
	return NULL;
}

static void add_worker(struct downloader *downloader)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (!pthread_create(&downloader->workers[downloader->worker_count], NULL, work, downloader))
		downloader->worker_count++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static struct job *start_job(struct downloader *downloader, const char *build_id)
{
	struct job *job = mem_new(struct job);

	*job = (struct job){ downloader, .build_id = mem_strdup(build_id),
			     .state = DOWNLOAD_RUNNING };
	if (downloader->worker_count < WORKERS_MAX)
		add_worker(downloader);
	if (!downloader->worker_count) {
		finish_job(job, EAGAIN, NULL);
		return job;
	}
	pthread_mutex_lock(&downloader->lock);
	*(downloader->first ? &downloader->last->next : &downloader->first) = job;
	downloader->last = job;
	pthread_cond_signal(&downloader->changed);
	pthread_mutex_unlock(&downloader->lock);
	return job;
}

static struct download_status describe(const struct job *job)
{
	struct download_status status = { .state = job->state, .fd = -1 };
	char *text = status.text;
	size_t size = sizeof(status.text);

	if (job->state == DOWNLOAD_DONE)
		status.fd = path_open("%s", job->path);
	else if (job->error == ENOENT)
		snprintf(text, size, "no server in DEBUGINFOD_URLS has it");
	else if (job->error)
		snprintf(text, size, "its download failed: %s", strerror(job->error));
	else if (job->size)
		snprintf(text, size, "downloading debug information: %s of %s",
			 text_size(job->received).text, text_size(job->size).text);
	else
		snprintf(text, size, "downloading debug information: waiting for the server");
	return status;
}

struct download_status download_poll(struct downloader *downloader, const char *build_id)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";

	if (!*build_id || !urls[strspn(urls, " \t\r\n")])
		return (struct download_status){ DOWNLOAD_OFF, -1, "" };
	if (!load_library(downloader))
		return (struct download_status){ DOWNLOAD_FAILED, -1,
						 "downloading it needs " DEBUGINFOD_SONAME };

	uint64_t key = XXH3_64bits(build_id, strlen(build_id));
	struct job *job = map_get_pointer(&downloader->jobs, key);

	if (!job) {
		job = start_job(downloader, build_id);
		map_put_pointer(&downloader->jobs, key, job);
	}
	pthread_mutex_lock(&downloader->lock);

	struct job now = *job;

	pthread_mutex_unlock(&downloader->lock);
	return describe(&now);
}

struct downloader *download_create(void)
{
	struct downloader *downloader = mem_new(struct downloader);

	pthread_mutex_init(&downloader->lock, NULL);
	pthread_cond_init(&downloader->changed, NULL);
	return downloader;
}

void download_destroy(struct downloader *downloader)
{
	pthread_mutex_lock(&downloader->lock);
	downloader->stopping = true;
	pthread_cond_broadcast(&downloader->changed);
	pthread_mutex_unlock(&downloader->lock);
	for (size_t i = 0; i < downloader->worker_count; i++)
		pthread_join(downloader->workers[i], NULL);
	map_for_each(slot, &downloader->jobs) {
		struct job *job = slot->pointer;

		free(job->build_id);
		free(job->path);
		free(job);
	}
	map_deinit(&downloader->jobs);
	pthread_cond_destroy(&downloader->changed);
	pthread_mutex_destroy(&downloader->lock);
	free(downloader);
}
