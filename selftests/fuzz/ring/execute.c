// SPDX-License-Identifier: GPL-2.0
/* A program's process. */
#include <signal.h>
#include <sys/prctl.h>

#include "fuzz.h"

struct board *board;
struct files files;
const struct program *running;
_Thread_local struct turn turn;

const struct action *action_at(unsigned int index)
{
	if (index < nr_opcodes)
		return &opcodes[index].action;
	index -= nr_opcodes;
	if (index < nr_ioctls)
		return &ioctls[index].action;
	index -= nr_ioctls;
	return index < nr_events ? &events[index].action : NULL;
}

static void run_step(const struct step *step)
{
	seed_dice(step->seed);
	turn = (struct turn){ .twist = step->twist, .len = any_length() };
	turn.tag = below(4);
	turn.shape = roll();

	if (step->action < nr_opcodes)
		run_opcode(step->action);
	else if (step->action < nr_opcodes + nr_ioctls)
		ioctls[step->action - nr_opcodes].run();
	else
		events[step->action - nr_opcodes - nr_ioctls].run();
	coverage_collect();
	board->steps++;
}

static void *run_steps(void *argument)
{
	uintptr_t thread = (uintptr_t)argument;

	coverage_start(thread);
	for (unsigned int i = 0; i < running->nr_steps; i++)
		if (running->steps[i].thread % running->threads == thread)
			run_step(&running->steps[i]);
	return NULL;
}

pthread_t start_thread(void *(*run)(void *), uintptr_t argument)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, run, (void *)argument);
	MUST(!errno);
	return thread;
}

_Noreturn void execute(const struct program *program)
{
	unsigned int count = program->threads;
	pthread_t threads[MAX_THREADS];

	running = program;
	drop_privileges(program->memlock_kib * KIB);
	/* Changing the user has cleared it. */
	MUST(!prctl(PR_SET_PDEATHSIG, SIGKILL));

	for (unsigned int i = 1; i < count; i++)
		threads[i] = start_thread(run_steps, i);
	run_steps(NULL);
	for (unsigned int i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	if (!program->abrupt)
		check_all_completed();
	_exit(EXIT_SUCCESS);
}
