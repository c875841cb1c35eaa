// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What `make run` profiles: a toy studio, for SECONDS (10). One thread ray-traces spheres. The
 * other indexes words, with a planted mistake to find, and every few seconds turns to puzzles.
 */
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Keeps a function's own name and frame in the profile. */
#ifdef __clang__
#define STEP __attribute__((noinline))
#else
#define STEP __attribute__((noipa))
#endif

enum {
	SIDE = 96,
	SPHERES = 12,
	WORDS = 4000,
	WORD_SIZE = 8,
	QUEENS = 10
};

struct vector {
	double x, y, z;
};

struct ray {
	struct vector from, along;
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static inline double dot(struct vector a, struct vector b)
{
	return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline struct vector add_scaled(struct vector a, struct vector b, double k)
{
	return (struct vector){ a.x + k * b.x, a.y + k * b.y, a.z + k * b.z };
}

/* The nearest sphere that the ray hits, or NULL. All have radius 1. */
static STEP const struct vector *intersect_selection(const struct vector *ui, const struct ray *ray,
						     double *distance)
{
	const struct vector *nearest = NULL;

	*distance = INFINITY;
	for (int i = 0; i < SPHERES; i++) {
		struct vector to = add_scaled(ui[i], ray->from, -1);
		double middle = dot(to, ray->along), square = 1 - dot(to, to) + middle * middle;
		double hit = square > 0 ? middle - sqrt(square) : 0;

		if (hit > 1e-6 && hit < *distance) {
			*distance = hit;
			nearest = &ui[i];
		}
	}
	return nearest;
}

static STEP double shade_point(const struct vector *ui, struct vector at, struct vector normal)
{
	struct ray to_light = { at, { 0, 0.6, -0.8 } };
	double distance;

	if (intersect_selection(ui, &to_light, &distance))
		return 0.1;
	return 0.1 + pow(fmax(dot(normal, to_light.along), 0), 2.2);
}

static STEP double trace_ray(const struct vector *ui, struct ray ray, int bounces)
{
	double distance;
	const struct vector *sphere = intersect_selection(ui, &ray, &distance);
	struct vector normal;

	if (!sphere || !bounces)
		return 0.2;
	ray.from = add_scaled(ray.from, ray.along, distance);
	normal = add_scaled(ray.from, *sphere, -1);
	ray.along = add_scaled(ray.along, normal, -2 * dot(ray.along, normal));
	return shade_point(ui, ray.from, normal) + trace_ray(ui, ray, bounces - 1) / 2;
}

static STEP double render_frame(int frame)
{
	struct vector ui[SPHERES];
	double light = 0;

	for (int i = 0; i < SPHERES; i++)
		ui[i] = (struct vector){ 2.5 * cos(i + frame / 50.0), 2.5 * sin(i * 2), 6 + i % 3 };
	for (int y = 0; y < SIDE; y++) {
		for (int x = 0; x < SIDE; x++) {
			struct ray ray = { { 6.0 * x / SIDE - 3, 6.0 * y / SIDE - 3, 0 },
					   { 0, 0, 1 } };

			light += trace_ray(ui, ray, 6);
		}
	}
	return light;
}

static void *run_renderer(void *until)
{
	int frames = 0;
	double light = 0;

	pthread_setname_np(pthread_self(), "renderer");
	while (now() < *(double *)until) {
		light += render_frame(frames++);
		nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
	}
	fprintf(stderr, "demo: rendered %d frames, with %.0f units of light\n", frames, light);
	return NULL;
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(a, b);
}

static STEP void invent_words(char (*words)[WORD_SIZE], unsigned int *seed)
{
	for (int i = 0; i < WORDS; i++)
		snprintf(words[i], WORD_SIZE, "%x", rand_r(seed) % 3000);
}

/* The mistake: the words are sorted, so only the one before could be the same. */
static STEP bool is_duplicate(char (*words)[WORD_SIZE], int index)
{
	for (int i = 0; i < index; i++)
		if (!strcmp(words[i], words[index]))
			return true;
	return false;
}

static STEP int build_index(unsigned int *seed)
{
	static char words[WORDS][WORD_SIZE];
	int distinct = 0;

	invent_words(words, seed);
	qsort(words, WORDS, WORD_SIZE, compare_words);
	for (int i = 0; i < WORDS; i += 4)
		distinct += !is_duplicate(words, i);
	return distinct;
}

/* The ways to finish a board, given the columns and diagonals that are under attack. */
static STEP int place_queens(unsigned int columns, unsigned int left, unsigned int right)
{
	unsigned int all = (1U << QUEENS) - 1;
	int ways = columns == all;

	for (unsigned int open = all & ~(columns | left | right); open; open &= open - 1) {
		unsigned int queen = open & -open;

		ways += place_queens(columns | queen, (left | queen) << 1, (right | queen) >> 1);
	}
	return ways;
}

int main(int argc, char **argv)
{
	double began = now(), until = began + (argc > 1 ? strtod(argv[1], NULL) : 10);
	long words = 0, boards = 0;
	unsigned int seed = 1;
	pthread_t renderer;

	if (pthread_create(&renderer, NULL, run_renderer, &until))
		return 1;
	while (now() < until) {
		if (fmod(now() - began, 8) < 5)
			words += build_index(&seed);
		else
			boards += place_queens(0, 0, 0);
	}
	pthread_join(renderer, NULL);
	fprintf(stderr, "demo: indexed %ld words and solved %ld boards\n", words, boards);
	return 0;
}
