/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A window of a profile as uploads for Pyroscope's /ingest: a pprof for each event and service. */
#pragma once

#include "query/query.h"

struct upload {
	char *series;	   /* NAME{LABEL=VALUE,...} */
	uint64_t from, to; /* on the wall clock */
	char *body;
	size_t size;
};

void upload_destroy(struct upload *upload);

/* The user's own labels, each as KEY=VALUE. Starts as `{ 0 }`. */
struct pyroscope_labels {
	VEC(char *) given;
};

void pyroscope_labels_deinit(struct pyroscope_labels *labels);
/* Fails with a usage error where the server would refuse the label. */
bool pyroscope_labels_add(struct pyroscope_labels *labels, const char *text, struct error *err);

/* Gives each upload of the window to `take`, which then owns it. */
void pyroscope_export(const struct profile *profile, struct window window,
		      const struct pyroscope_labels *labels,
		      void (*take)(void *context, struct upload *upload), void *context);
