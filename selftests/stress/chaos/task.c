// SPDX-License-Identifier: GPL-2.0
#include <sys/param.h>

#include "task.h"

#define STACK_SIZE (256 * KIB)

struct task *current;

static struct task *tasks;
static ucontext_t scheduler;

static void task_main(void)
{
	current->body(current->arg);
	current->body = NULL;
	current->wake_at = NEVER;
}

struct task *task_create(const char *name, void (*body)(void *arg), void *arg)
{
	struct task *task = calloc(1, sizeof(*task));

	MUST(task && !getcontext(&task->context));
	snprintf(task->name, sizeof(task->name), "%s", name);
	task->doing = "start";
	task->node = this_node();
	task->body = body;
	task->arg = arg;
	task->context.uc_stack.ss_sp = map_memory(STACK_SIZE);
	task->context.uc_stack.ss_size = STACK_SIZE;
	task->context.uc_link = &scheduler;
	makecontext(&task->context, task_main, 0);
	task->next = tasks;
	tasks = task;
	return task;
}

void task_sleep(uint64_t when)
{
	current->wake_at = when;
	MUST(!swapcontext(&current->context, &scheduler));
}

void task_wake(struct task *task)
{
	task->wake_at = 0;
}

void task_nap(unsigned int ms)
{
	uint64_t end = now_ms() + ms;

	while (now_ms() < end)
		task_sleep(end);
}

bool tasks_run(uint64_t *next)
{
	uint64_t now = now_ms();
	bool any = false;

	for (current = tasks; current; current = current->next) {
		if (current->wake_at <= now)
			MUST(!swapcontext(&scheduler, &current->context));
		any |= current->body != NULL;
		*next = MIN(*next, current->wake_at);
	}
	return any;
}
