/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What rows can be grouped by. */
#pragma once

#include "base/arena.h"
#include "query/filter.h"
#include "query/site.h"

enum key {
	/* Of a frame. */
	KEY_FUNCTION,
	KEY_MODULE,
	KEY_FILE,
	KEY_LINE,
	/* Of a sample. */
	KEY_PROCESS,
	KEY_COMM,
	KEY_THREAD,
	KEY_CPU,
	KEY_VM,
	KEY_VCPU,
	KEY_CGROUP,
	KEY_EVENT,
	KEY_WAIT,
	KEY_CORE_TYPE,
	KEY_GUEST_PROCESS,
	KEY_WAKER, /* of a whole wait, so only a tree can tell it */
	KEY_COUNT
};

struct keys {
	uint8_t count;
	uint8_t at[KEY_COUNT]; /* enum key, each at most once */
};

struct key_value {
	const char *text;
	struct narrowing narrowing;
};

static inline bool key_is_of_frame(enum key key)
{
	return key <= KEY_LINE;
}

const char *key_name(enum key key);  /* "function" */
const char *key_title(enum key key); /* "Function" */
/* Adds the keys of a list such as "comm,function". perf's names for them work too. */
bool keys_parse(struct keys *keys, const char *list, struct error *err);
bool keys_have(const struct keys *keys, enum key key);

bool keys_have_frames(const struct keys *keys);
/* Whether any key is of a sample, such as its process. */
bool keys_have_groups(const struct keys *keys);
/* Adds the key, unless it is there. */
void keys_add(struct keys *keys, enum key key);

/* For a key of a frame: how the site reads. The caller frees it. */
char *key_site_text(enum key key, const struct site *site);
/* For a key of a sample: a number that is the same in every segment, and how it reads. */
uint64_t key_identity(enum key key, const struct segment *segment, const struct sample_row *sample);
struct key_value key_describe(enum key key, const struct profile *profile,
			      const struct segment *segment, const struct sample_row *sample,
			      struct arena *arena);
/* What people see for a value with no text: "[host]", "[none]". */
const char *key_none_text(enum key key);
/* "lock", "sleep", "io", "poll", "cpu" */
const char *key_wait_name(enum wait_kind wait);
