// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/files/preopen.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/file.h"
#include "base/vec.h"
#include "symbols/files/locate.h"

enum {
	/* Past this many, the oldest file is given up. */
	FILES_MAX = 128
};

struct file {
	uint64_t key;
	struct mapping mapping;
	char *path; /* NULL once the thread has taken it up */
	uint32_t tid;
	int fd;
};

struct preopen {
	pthread_mutex_t lock; /* guards the rest */
	pthread_t thread;
	pthread_cond_t requested;
	VEC(struct file) files; /* oldest first */
	bool started, stopping;
};

static struct file *preopen_find(struct preopen *preopen, uint64_t key)
{
	vec_for_each(file, &preopen->files)
		if (file->key == key)
			return file;
	return NULL;
}

static void preopen_remove(struct preopen *preopen, struct file *file)
{
	free(file->path);
	file_close_at(&file->fd);
	vec_remove(&preopen->files, (size_t)(file - preopen->files.at), 1);
}

static int open_file(const struct file *file)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/root", file->tid);

	AUTO_CLOSE int root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return locate_file(&(struct mapped_file){ &file->mapping, file->path,
						  &(struct root){ .fd = root }, file->tid, 0 });
}

/* Returns whether there was one. The lock is released meanwhile, as opening can block. */
static bool preopen_serve_one(struct preopen *preopen)
{
	struct file request = { 0 };

	vec_for_each(file, &preopen->files) {
		if (file->path) {
			request = *file;
			file->path = NULL;
			break;
		}
	}
	if (!request.path)
		return false;
	pthread_mutex_unlock(&preopen->lock);

	int fd = open_file(&request);

	free(request.path);
	pthread_mutex_lock(&preopen->lock);

	struct file *file = preopen_find(preopen, request.key);

	if (file && file->fd < 0)
		file->fd = fd;
	else
		file_close_at(&fd);
	return true;
}

static void *preopen_run(void *data)
{
	struct preopen *preopen = data;

	pthread_setname_np(pthread_self(), "open");
	pthread_mutex_lock(&preopen->lock);
	while (!preopen->stopping)
		if (!preopen_serve_one(preopen))
			pthread_cond_wait(&preopen->requested, &preopen->lock);
	pthread_mutex_unlock(&preopen->lock);
	return NULL;
}

struct preopen *preopen_create(void)
{
	struct preopen *preopen = mem_new(struct preopen);

	pthread_mutex_init(&preopen->lock, NULL);
	pthread_cond_init(&preopen->requested, NULL);
	return preopen;
}

void preopen_destroy(struct preopen *preopen)
{
	pthread_mutex_lock(&preopen->lock);
	preopen->stopping = true;
	pthread_cond_signal(&preopen->requested);
	pthread_mutex_unlock(&preopen->lock);
	if (preopen->started)
		pthread_join(preopen->thread, NULL);
	while (preopen->files.count)
		preopen_remove(preopen, preopen->files.at);
	vec_free(&preopen->files);
	pthread_cond_destroy(&preopen->requested);
	pthread_mutex_destroy(&preopen->lock);
	free(preopen);
}

void preopen_request(struct preopen *preopen, uint64_t key, const struct mapping *mapping,
		     const char *path, uint32_t tid)
{
	pthread_mutex_lock(&preopen->lock);
	/* Started here, it inherits the priority and signal mask of the thread that drains the
	 * rings. */
	if (!preopen->started)
		preopen->started = !pthread_create(&preopen->thread, NULL, preopen_run, preopen);
	if (!preopen_find(preopen, key)) {
		struct file file = { key, *mapping, mem_strdup(path), tid, -1 };

		file.mapping.path = file.path;
		if (preopen->files.count == FILES_MAX)
			preopen_remove(preopen, preopen->files.at);
		vec_push(&preopen->files, file);
		pthread_cond_signal(&preopen->requested);
	}
	pthread_mutex_unlock(&preopen->lock);
}

int preopen_take(struct preopen *preopen, uint64_t key)
{
	int fd = -1;

	pthread_mutex_lock(&preopen->lock);

	struct file *file = preopen_find(preopen, key);

	if (file) {
		fd = file->fd;
		file->fd = -1;
		preopen_remove(preopen, file);
	}
	pthread_mutex_unlock(&preopen->lock);
	return fd;
}
