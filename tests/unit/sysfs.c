// SPDX-License-Identifier: GPL-2.0-or-later
#include "sysfs.h"

#include <ftw.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "base/file.h"
#include "unit.h"

#define PMUS "bus/event_source/devices/"
#define CPU "devices/system/cpu/"

char *sysfs_create(void)
{
	char *root = mem_strdup("/tmp/sampletop-sysfs-XXXXXX");

	ck_assert(mkdtemp(root));
	return root;
}

static int sysfs_remove_one(const char *path, const struct stat *info UNUSED, int kind UNUSED,
			    struct FTW *where UNUSED)
{
	return remove(path);
}

void sysfs_remove(char **root)
{
	nftw(*root, sysfs_remove_one, 16, FTW_DEPTH | FTW_PHYS);
	free(*root);
}

void sysfs_put(const char *root, const char *format, ...)
{
	char line[512];
	size_t start = (size_t)snprintf(line, sizeof(line), "%s/", root);
	char *text = line;
	va_list args;

	va_start(args, format);
	vsnprintf(line + start, sizeof(line) - start, format, args);
	va_end(args);
	strsep(&text, "=");
	for (char *slash = line + start; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(line, 0700);
	}

	FILE *file = fopen(line, "w");

	ck_assert(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

static void sysfs_put_core_pmu(const char *root, const char *name, unsigned type)
{
	sysfs_put(root, PMUS "%s/type=%u", name, type);
	sysfs_put(root, PMUS "%s/format/event=config:0-7,32-35", name);
	sysfs_put(root, PMUS "%s/format/umask=config:8-15", name);
	sysfs_put(root, PMUS "%s/format/inv=config:23", name);
	sysfs_put(root, PMUS "%s/format/ldlat=config1:0-15", name);
	sysfs_put(root, PMUS "%s/events/mem-loads=event=0xcd,umask=0x1,ldlat=3", name);
}

static void sysfs_put_cpu(const char *root, unsigned cpu, unsigned core, unsigned socket)
{
	sysfs_put(root, CPU "cpu%u/topology/core_id=%u", cpu, core);
	sysfs_put(root, CPU "cpu%u/topology/physical_package_id=%u", cpu, socket);
}

char *sysfs_create_hybrid(void)
{
	char *root = sysfs_create();

	sysfs_put_core_pmu(root, "cpu_core", 4);
	sysfs_put_core_pmu(root, "cpu_atom", 10);
	sysfs_put(root, PMUS "cpu_core/cpus=0-3");
	sysfs_put(root, PMUS "cpu_core/events/slots=event=0x00,umask=0x4");
	sysfs_put(root, PMUS "cpu_atom/cpus=4-7");
	sysfs_put(root, CPU "present=0-7");
	sysfs_put(root, CPU "online=0-5,7");
	for (unsigned cpu = 0; cpu < 8; cpu++) {
		if (cpu == 6)
			continue;
		sysfs_put_cpu(root, cpu, cpu < 4 ? cpu / 2 * 4 : cpu + 4, 0);
		sysfs_put(root, CPU "cpu%u/cpufreq/scaling_cur_freq=%u", cpu,
			  cpu < 4 ? 4700000 : 3500000);
	}
	return root;
}

char *sysfs_create_server(void)
{
	char *root = sysfs_create();

	sysfs_put_core_pmu(root, "cpu", 4);
	for (unsigned i = 0; i < 12; i++) {
		sysfs_put(root, PMUS "uncore_imc_%u/type=%u", i, 20 + i);
		sysfs_put(root, PMUS "uncore_imc_%u/cpumask=0,64", i);
		sysfs_put(root, PMUS "uncore_imc_%u/format/event=config:0-7", i);
		sysfs_put(root, PMUS "uncore_imc_%u/events/cas_count_read=event=0x04", i);
		sysfs_put(root, PMUS "uncore_imc_%u/events/cas_count_read.unit=MiB", i);
		sysfs_put(root, PMUS "uncore_imc_%u/events/cas_count_read.scale=6.103515625e-5", i);
	}
	sysfs_put(root, PMUS "uncore_imc_free_running_0/type=40");
	sysfs_put(root, "kernel/tracing/events/sched/enable=0");
	sysfs_put(root, "kernel/tracing/events/sched/sched_switch/id=316");
	sysfs_put(root, "kernel/tracing/events/sched/sched_wakeup/id=318");
	sysfs_put(root, CPU "present=0-255");
	sysfs_put(root, CPU "online=0-255");
	for (unsigned cpu = 0; cpu < 256; cpu++)
		sysfs_put_cpu(root, cpu, cpu % 64, cpu / 64 % 2);
	return root;
}
