/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The times of Xen's domains and their vCPUs, and samples of those that are the target. */
#pragma once

#include "capture/source.h"

/* For a target of domains it is the back end. For the whole system, in dom0, it gives times only.
 */
struct source *xen_source_open(const struct source_setup *setup, struct error *err);
