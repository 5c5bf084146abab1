// SPDX-License-Identifier: GPL-2.0
#include "lib/job.h"
#include "collective.h"
#include "dice.h"
#include "request.h"

#define KINDS (WEFT_OP_ALL_TO_ALL_V - WEFT_OP_BARRIER + 1)
#define MOST_REST_MS scaled(200, 4000)

static struct job plan_job(struct dice *dice)
{
	struct job job = { .kind = WEFT_OP_BARRIER + roll(dice) % KINDS };
	size_t most = one_in(dice, 4) ? LARGE_BLOCK : 4 * SMALL_BLOCK;

	job.type = between(dice, WEFT_I8, WEFT_F64);
	do
		job.reduction = between(dice, WEFT_SUM, WEFT_XOR);
	while (!reduces(job.type, job.reduction));
	if (job.kind != WEFT_OP_BARRIER) {
		job.count = between(dice, 1, most / sizeof(uint64_t));
		job.in_region = roll(dice);
	}
	job.root = between(dice, 0, RANKS - 1);
	job.seed = current->round;
	return job;
}

static void run_job(struct dice *dice)
{
	struct job job = plan_job(dice);
	struct request request;

	current->doing = "collective";
	job_prepare(&job);
	request_track(&request, job_queue(&job, 0), any_priority(dice));
	succeeds(&request);
	job_verify(&job, &request.cqe);
	figures.collectives += !my_rank;
}

static bool all_have_stopped(struct dice *dice)
{
	uint32_t stopped = board->stop;
	struct weft_buf buf = weft_ptr(&stopped, sizeof(stopped));
	struct request request;

	current->doing = "counting who has stopped";
	ISSUE(&request, any_priority(dice), all_reduce, weft_group_handle(group), buf, buf,
	      WEFT_U32, WEFT_SUM);
	moves(&request, sizeof(stopped));
	return stopped == RANKS;
}

static void run_collectives(void *unused)
{
	struct dice dice = dice_for(DICE_COLLECTIVE, 0, 0);

	do {
		task_nap(between(&dice, 0, MOST_REST_MS));
		run_job(&dice);
	} while (++current->round % 2 || !all_have_stopped(&dice));
}

void collectives_start(void)
{
	task_create("the group", run_collectives, NULL);
}
