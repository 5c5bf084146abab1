/* SPDX-License-Identifier: GPL-2.0 */
/* Programs: making, mutating, printing and reading them. */
#ifndef FUZZ_PROGRAM_H
#define FUZZ_PROGRAM_H

#include "dice.h"

#define MAX_STEPS 192
#define MAX_THREADS 3

/*
 * A step names no object. It picks among those that there are, and makes what is missing, so
 * a program stays valid however it is cut and joined.
 */
struct step {
	uint16_t action;
	uint16_t thread;
	/* Seeds its valid choices */
	uint32_t seed;
	/* Seeds what is then done to its arguments; zero for nothing */
	uint32_t twist;
};

struct program {
	uint32_t threads;
	uint32_t memlock_kib;
	/* Most of its contexts have WEFT_SETUP_NO_LOCAL. */
	uint32_t over_device;
	/* It exits with all that it has in flight. */
	uint32_t abrupt;
	uint32_t nr_steps;
	struct step steps[MAX_STEPS];
};

/* A new one, or a mutant of one in the corpus */
void program_next(struct program *program);
void corpus_add(const struct program *program);
unsigned int corpus_size(void);

void program_print(const struct program *program, int fd);
/* The last one that was printed to a file, which may hold other lines too */
void program_read(struct program *program, const char *path);

#endif
