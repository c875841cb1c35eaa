/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of what `sampletop doctor` checks. */
#pragma once

#include "capture/doctor/probe.h"

struct doctor_check {
	const char *name;
	struct finding (*run)(void);
	bool needs_sampling;	 /* it cannot be tried if the first check failed */
	const char *consequence; /* what the user loses if the check fails */
};

/* The first is `sampling`, and a row with no name ends them. */
extern const struct doctor_check doctor_checks[];
