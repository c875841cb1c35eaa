// SPDX-License-Identifier: GPL-2.0-or-later
#include "query/views/container.h"

#include <string.h>

#include "base/mem.h"

enum {
	ID_DIGITS = 64,
	ID_SHOWN = 12
};

/* The first whose mark is in the path wins. */
static const struct runtime {
	const char *mark, *name;
} with_ids[] = { { "containerd", "containerd" },
		 { "crio", "cri-o" },
		 { "libpod", "podman" },
		 { "docker", "docker" },
		 { "", "container" } },
  with_names[] = { { "/lxc.payload.", "lxc" },
		   { "/lxc/", "lxc" },
		   { "/systemd-nspawn@", "nspawn" } };

char *container_name(const char *cgroup)
{
	for (const char *at = cgroup; *at;) {
		size_t digits = strspn(at, "0123456789abcdef");

		for (const struct runtime *runtime = with_ids; digits == ID_DIGITS; runtime++)
			if (strstr(cgroup, runtime->mark))
				return mem_printf("%s %.*s", runtime->name, ID_SHOWN, at);
		at += MAX(digits, 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(with_names); i++) {
		const char *name = strstr(cgroup, with_names[i].mark);

		if (!name)
			continue;
		name += strlen(with_names[i].mark);
		return mem_printf("%s %.*s", with_names[i].name, (int)strcspn(name, "/"), name);
	}
	return NULL;
}
