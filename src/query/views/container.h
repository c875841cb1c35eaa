// SPDX-License-Identifier: GPL-2.0-or-later
/* Containers, known by the names that their runtimes give to cgroups. */
#pragma once

/* "docker 4f2a91c07b3e", "lxc web"; NULL if the cgroup is no container's. The caller frees it. */
char *container_name(const char *cgroup);
