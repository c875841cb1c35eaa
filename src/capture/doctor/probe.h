/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tests of what the kernel lets this user do, for `sampletop doctor`. All run on this process. */
#pragma once

#include "capture/doctor/diagnosis.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED, /* sampletop works, with less */
	VERDICT_FAILED,
};

struct finding {
	enum verdict verdict;
	struct diagnosis diagnosis; /* for VERDICT_OK: what was found, and no remedy */
};

#define FINDING_OK(...) ((struct finding){ VERDICT_OK, diagnosis_make("", __VA_ARGS__) })
#define FINDING_LIMITED(diagnosis) ((struct finding){ VERDICT_LIMITED, diagnosis })
#define FINDING_FAILED(diagnosis) ((struct finding){ VERDICT_FAILED, diagnosis })

struct finding probe_sampling(void);
struct finding probe_kernel_symbols(void);
struct finding probe_module(void);
struct finding probe_xen(void);

/* Call these only if probe_sampling() succeeded: a seccomp filter might kill the caller. */
struct finding probe_kernel_samples(void);
struct finding probe_whole_system(void);
struct finding probe_locked_memory(void);
struct finding probe_pmu(void);
struct finding probe_kvm(void);
