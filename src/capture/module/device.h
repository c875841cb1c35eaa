// SPDX-License-Identifier: GPL-2.0-or-later
/* One context of /dev/sampletop with its rings mapped: see sampletop(4). */
#pragma once

#include "base/cpuset.h"
#include "base/cursor.h"
#include "base/vec.h"
#include "kmod/abi.h"

struct kmod_ring {
	unsigned cpu;
	size_t size;
	struct sampletop_ring_reader *reader;
	struct sampletop_ring_writer *writer; /* the records follow its page */
};

struct kmod_device {
	int fd; /* -1 while closed */
	struct sampletop_info info;
	VEC(struct kmod_ring) rings;
};

/* Close it after a failure too. */
bool kmod_device_open(struct kmod_device *device, struct error *err);
void kmod_device_close(struct kmod_device *device);

/* Gives each CPU a ring of `size` bytes. False, with errno, on failure. */
bool kmod_device_add_rings(struct kmod_device *device, const struct cpuset *cpus, size_t size);

/* The unread records, which stay in place until they are consumed. */
struct cursor kmod_ring_peek(const struct kmod_ring *ring);
void kmod_ring_consume(struct kmod_ring *ring, size_t bytes);
