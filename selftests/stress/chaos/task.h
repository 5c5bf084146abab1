/* SPDX-License-Identifier: GPL-2.0 */
/* Coroutines, so that many conversations share one context and each still reads top to bottom. */
#ifndef CHAOS_TASK_H
#define CHAOS_TASK_H

#include <ucontext.h>

#include "chaos.h"

#define NEVER UINT64_MAX

struct task {
	/* For reports */
	char name[32];
	const char *doing;
	unsigned int round;
	/* The one other node that its requests go to, or else this one */
	unsigned int node;

	struct task *next;
	void (*body)(void *arg);
	void *arg;
	uint64_t wake_at;
	ucontext_t context;
};

extern struct task *current;

struct task *task_create(const char *name, void (*body)(void *arg), void *arg);
/* Let the others run until @when, or until task_wake(). */
void task_sleep(uint64_t when);
void task_wake(struct task *task);
void task_nap(unsigned int ms);

/* Run those that are awake. Returns whether any is left, and lowers @next to when one wakes. */
bool tasks_run(uint64_t *next);

#endif
