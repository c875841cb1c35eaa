/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The module of a guest's addresses over a span of time in which each meant one thing. A reboot or
 * an unloaded module ends a span. One may begin before it is known which kernel ran in it.
 */
#pragma once

#include "symbols/guest/kernel.h"
#include "symbols/guest/slide.h"
#include "symbols/module.h"

/* A file of --guest-symbols, and how far KASLR has moved the kernel from it in one boot. */
struct guest_file_use {
	size_t holders;
	const struct guest_names *names;
	struct guest_slide slide;
};

struct guest_span {
	struct module module;
	uint64_t start;		     /* the time of its first sample */
	struct guest_file_use *file; /* or NULL */
	struct guest_kernel *kernel; /* or NULL */
	uint64_t unloads;	     /* the kernel's, when it was given to the span */
	bool is_settled;	     /* it has its kernel, or never will */
};

struct guest_file_use *guest_file_use_create(const struct guest_names *names);
void guest_file_use_release(struct guest_file_use *file); /* takes NULL */

/* The caller holds its module. */
struct guest_span *guest_span_create(struct symbols *symbols, struct guest_file_use *file,
				     uint64_t start);
/* Says why it has no kernel, so far. */
void guest_span_explain(struct guest_span *span, const char *vm, const char *why);
/* `kernel` is NULL if it will have none. */
void guest_span_settle(struct guest_span *span, struct guest_kernel *kernel);
