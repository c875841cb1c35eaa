// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A stream of short processes, one after another on one CPU, with a clock that skips ahead as fast
 * as the resolver follows. Each has the tape's mappings and JIT code with names of its own. Half of
 * its samples are the tape's, and half are call chains through that code that were never seen
 * before.
 */
#include <dirent.h>
#include <err.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "simulation.h"

#define DAY (86400 * SEC)
#define STEP (2 * SEC)
#define JIT_START 0x100000000000ULL

enum {
	JIT_FUNCTIONS = 8,
	JIT_SIZE = 256,
	CHAIN = 12,
	MAPS_KEPT = 64 /* the files of processes that the resolver may not have reached */
};

struct map_path {
	char text[32];
};

static struct map_path day_map_path(uint64_t process)
{
	struct map_path path;

	snprintf(path.text, sizeof(path.text), "/tmp/perf-%u.map", (uint32_t)(FIRST_PID + process));
	return path;
}

static void day_write_map(uint64_t process)
{
	FILE *file = fopen(day_map_path(process).text, "we");

	if (!file)
		err(1, "%s", day_map_path(process).text);
	for (unsigned long long i = 0; i < JIT_FUNCTIONS; i++)
		fprintf(file, "%llx %x compiled_%llu\n", JIT_START + i * JIT_SIZE, JIT_SIZE,
			process * JIT_FUNCTIONS + i);
	fclose(file);
	if (process >= MAPS_KEPT)
		unlink(day_map_path(process - MAPS_KEPT).text);
}

static void day_add_sample(struct simulation *simulation, struct raw_batch *batch, uint64_t time,
			   uint32_t pid)
{
	struct raw_event event = tape_draw(&simulation->tape, time, pid, 0, simulation->period);
	uint64_t chain[CHAIN];

	if (simulation->tape.random % 2) {
		for (size_t i = 0; i < CHAIN; i++)
			chain[i] = JIT_START + map_mix(time, i) % JIT_FUNCTIONS * JIT_SIZE + 16;
		event.sample = (struct raw_sample){ .weight = simulation->period,
						    .ip = chain[0],
						    .user_chain = chain,
						    .user_count = CHAIN };
	}
	raw_batch_add_sample(batch, &event);
}

static void day_add_process(struct simulation *simulation, struct raw_batch *batch, uint64_t life)
{
	uint64_t birth = simulation->time, process = simulation->made++;
	uint32_t pid = FIRST_PID + process;
	char name[16];

	snprintf(name, sizeof(name), "job%u", (uint32_t)process);
	day_write_map(process);
	raw_batch_add(batch, RAW_FORK, birth, pid, pid);
	tape_add_process(&simulation->tape, batch, birth + 1, pid, name);
	raw_batch_add(batch, RAW_MMAP, birth + 2, pid, pid)->mmap = (struct mapping){
		.start = JIT_START, .length = (uint64_t)JIT_FUNCTIONS * JIT_SIZE, .path = "//anon"
	};
	for (uint64_t age = simulation->period / 2; age < life; age += simulation->period)
		day_add_sample(simulation, batch, birth + age, pid);
	simulation->time += life;
	raw_batch_add(batch, RAW_EXIT, simulation->time, pid, pid);
}

static void day_count_descriptors(struct simulation *simulation)
{
	DIR *folder = opendir("/proc/self/fd");
	uint64_t count = 0;

	if (!folder)
		err(1, "/proc/self/fd");
	for (const struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	simulation->most_descriptors = MAX(simulation->most_descriptors, count);
}

void day_clean_up(const struct simulation *simulation)
{
	for (uint64_t i = sub_or_zero(simulation->made, MAPS_KEPT); i < simulation->made; i++)
		unlink(day_map_path(i).text);
}

void day_drain(struct simulation *simulation, struct raw_batch *batch, uint64_t now)
{
	uint64_t life = DAY / simulation->number;

	/* Those that end ahead of the clock wait in the resolver, so that none is late. */
	while (simulation->time < now)
		day_add_process(simulation, batch, life);
	day_count_descriptors(simulation);
	if (now < simulation_resolved() + 4 * STEP)
		simulation_skip(STEP);
}
