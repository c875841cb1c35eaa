// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/checkup.h"

const struct checkup checkups[] = {
	{ "sampling", trial_sampling, false, "Nothing can be profiled" },
	{ "kernel", trial_kernel_samples, true, "No kernel frames" },
	{ "system", trial_whole_system, true, "No -a, -C or --cgroup" },
	{ "symbols", trial_kernel_symbols, false, "No names for kernel frames" },
	{ "memory", trial_locked_memory, true, "Small rings, which cost more and may overflow" },
	{ "pmu", trial_pmu, true, "Only time and software events" },
	{ "kvm", trial_kvm, true, "No view of VMs and their exits" },
	{ 0 },
};
