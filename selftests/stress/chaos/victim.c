// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/resource.h>

#include "request.h"
#include "victim.h"

#define WITNESS "witness"
#define MESSAGE_LEN scaled(100 * KIB, 12 * KIB)
#define ACCEPT_MS 1000

static weft_handle listener;

static _Noreturn void send_for_ever(unsigned int node)
{
	char place[2 * WEFT_NAME_SIZE];
	struct area area;

	MUST(!setpriority(PRIO_PROCESS, 0, 0));
	ctx = new_context();
	area = new_area(MESSAGE_LEN);
	snprintf(place, sizeof(place), "node%u:" WITNESS, node);
	OK(weft_connect(ctx, place, &ep));
	for (uint64_t number = 0;; number++) {
		fill(area.data, area.len, number);
		OK(weft_send(ctx, ep, whole(&area)));
		board->victim_ready = true;
	}
}

pid_t victim_start(unsigned int node)
{
	pid_t victim;

	board->victim_ready = false;
	victim = spawn();
	if (!victim)
		send_for_ever(node);
	return victim;
}

void victim_kill(pid_t victim)
{
	MUST(!kill(victim, SIGKILL));
	if (child_status(victim) != 128 + SIGKILL)
		FAIL("the victim had failed before it was killed");
}

static void hear_out(weft_handle endpoint, uint8_t *data)
{
	struct request request;

	current->doing = "listening to a victim";
	for (current->round = 0;; current->round++) {
		ISSUE(&request, WEFT_PRIORITY_DEFAULT, recv, endpoint, weft_ptr(data, MESSAGE_LEN));
		if (may_fail(&request, WEFT_R_PEER_EXITED, WEFT_OK) != WEFT_DONE)
			break;
		moves(&request, MESSAGE_LEN);
		if (!has_pattern(data, MESSAGE_LEN, current->round))
			WRONG("the message is damaged, or out of order");
	}
	figures.deaths_heard++;
	close_handle(endpoint);
}

static void witness(void *data)
{
	struct request request;

	while (!board->stop) {
		current->doing = "waiting for a victim";
		ISSUE(&request, WEFT_PRIORITY_DEFAULT, accept, listener)->deadline =
			weft_deadline(ACCEPT_MS);
		if (may_fail(&request, WEFT_R_DEADLINE, WEFT_OK) == WEFT_DONE)
			hear_out(request.cqe.value, data);
	}
}

void witness_start(void)
{
	OK(weft_listen(ctx, WITNESS, &listener));
	task_create("the witness", witness, map_memory(MESSAGE_LEN));
}
