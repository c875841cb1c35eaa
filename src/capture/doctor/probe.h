/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Trials of what the kernel lets this user do, for `sampletop doctor`. All run on this process. */
#pragma once

#include "capture/doctor/diagnosis.h"

enum verdict {
	VERDICT_OK,
	VERDICT_LIMITED, /* sampletop works, with less */
	VERDICT_FAILED,
};

struct finding {
	enum verdict verdict;
	struct diagnosis diagnosis; /* when all is well: what was found, and no remedy */
};

#define FINDING_OK(...) ((struct finding){ VERDICT_OK, diagnosis_make("", __VA_ARGS__) })
#define FINDING_LIMITED(diagnosis) ((struct finding){ VERDICT_LIMITED, diagnosis })
#define FINDING_FAILED(diagnosis) ((struct finding){ VERDICT_FAILED, diagnosis })

struct finding trial_sampling(void);
struct finding trial_kernel_symbols(void);
struct finding trial_module(void);

/* These only after trial_sampling() went well: a seccomp filter might kill the caller. */
struct finding trial_kernel_samples(void);
struct finding trial_whole_system(void);
struct finding trial_locked_memory(void);
struct finding trial_pmu(void);
struct finding trial_kvm(void);
