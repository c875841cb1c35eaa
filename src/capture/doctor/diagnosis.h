/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Why this machine refuses something, and how to fix it. Error messages and `sampletop doctor`
 * share these texts. Events are opened only on the calling thread, and nothing is changed.
 */
#pragma once

#include "base/error.h"
#include "capture/perf_abi.h"

struct diagnosis {
	char cause[256];
	char remedy[256]; /* what to do; a command comes last, after ": " */
};

struct diagnosis diagnosis_make(const char *remedy, const char *cause_format, ...) PRINTF(2, 3);
/* Sets the message to "cause; remedy", and returns false. */
bool diagnosis_fail(struct diagnosis diagnosis, struct error *err);
/* Splits such a message back into its two parts. */
struct diagnosis diagnosis_from_error(const struct error *err);

/* Opens and closes an event on the calling thread, never enabling it. Returns 0 or errno. */
int diagnosis_try_event(struct perf_event_attr attr);
/* Whether the kernel lets this user watch whole CPUs. */
bool diagnosis_may_watch_cpus(void);

/* perf_event_open failed with `errnum`. */
struct diagnosis diagnosis_of_perf(int errnum);
/* A seccomp filter blocks perf_event_open. */
struct diagnosis diagnosis_of_seccomp(void);
/* The user may sample their own programs, but not kernel code. */
struct diagnosis diagnosis_of_kernel_samples(void);
/* The user may sample their own programs, but not whole CPUs. */
struct diagnosis diagnosis_of_whole_system(void);
/* /proc/kallsyms is missing, or shows every address as 0. */
struct diagnosis diagnosis_of_kernel_symbols(void);
/* Mapping a perf ring failed with EPERM or ENOMEM. */
struct diagnosis diagnosis_of_locked_memory(void);
/* No hardware event exists. */
struct diagnosis diagnosis_of_pmu(void);
/* Opening /dev/sampletop failed with `errnum`. */
struct diagnosis diagnosis_of_module(int errnum);
/* The loaded module has another version of the ABI. */
struct diagnosis diagnosis_of_module_abi(unsigned int loaded, unsigned int wanted);
/* KVM is not running. */
struct diagnosis diagnosis_of_kvm(void);
/* Reading a tracepoint's description in tracefs failed with `errnum`. */
struct diagnosis diagnosis_of_tracefs(int errnum);

/* diagnosis_fail(diagnosis_of_perf(errnum), err), which also sets err->number. */
bool diagnosis_perf_refused(int errnum, struct error *err);
