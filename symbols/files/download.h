/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fetches debug files from the servers in DEBUGINFOD_URLS, in threads of its own. */
#pragma once

#include "base/error.h"

struct downloader;

enum download_state {
	DOWNLOAD_OFF, /* no server is set */
	DOWNLOAD_RUNNING,
	DOWNLOAD_DONE,
	DOWNLOAD_FAILED
};

struct download_status {
	enum download_state state;
	int fd;		/* when done: the file, which the caller closes */
	char text[160]; /* how far it is, or why it failed */
};

struct downloader *download_create(void);
/* Abandons the downloads that still run, which can take a second. */
void download_destroy(struct downloader *downloader);
/* Starts the download of a build id, in hex, or says how it stands. It never waits. */
struct download_status download_poll(struct downloader *downloader, const char *build_id);
