// SPDX-License-Identifier: GPL-2.0
/* The exchanges that a cancel or a deadline may cut short. Each outcome must be the truth. */
#include "talk.h"

/* About as long as a transfer takes, so that all outcomes occur */
#define MOST_DELAY_MS scaled(10, 200)

static void start_and_withdraw(struct talk *talk, enum weft_opcode opcode, uint8_t *outcomes)
{
	int reason = one_in(&talk->dice, 2) ? WEFT_R_CANCELLED : WEFT_R_DEADLINE;
	unsigned int delay = one_in(&talk->dice, 3) ? 0 : between(&talk->dice, 1, MOST_DELAY_MS);

	for_each_parcel(parcel, talk) {
		struct weft_sqe *sqe = parcel_issue(talk, parcel, opcode);

		if (opcode == WEFT_OP_SEND)
			sqe->flags |= WEFT_SQE_SYNC;
		if (reason == WEFT_R_DEADLINE)
			sqe->deadline = weft_deadline(delay);
	}
	if (reason == WEFT_R_CANCELLED) {
		task_nap(delay);
		for_each_parcel(parcel, talk)
			request_cancel(&parcel->request);
	}
	for_each_parcel(parcel, talk) {
		outcomes[parcel->index] = may_fail(&parcel->request, reason, WEFT_OK);
		if (outcomes[parcel->index] == WEFT_DONE)
			parcel_moves(parcel);
		else
			figures.withdrawn++;
	}
	tell(talk, outcomes, MAX_PARCELS);
}

static void expect(struct talk *talk, const uint8_t *outcomes)
{
	for_each_parcel(parcel, talk)
		parcel->here = outcomes[parcel->index];
}

static void withdraw_writes(struct talk *talk)
{
	start_and_withdraw(talk, WEFT_OP_WRITE, (uint8_t[MAX_PARCELS]){});
}

static void expect_as_told(struct talk *talk)
{
	uint8_t outcomes[MAX_PARCELS] = {};

	hear(talk, outcomes, sizeof(outcomes));
	expect(talk, outcomes);
}

const struct exchange withdrawn_writes = { "withdrawn writes", FROM_GUEST, .guest = withdraw_writes,
					   .host = expect_as_told };

static void withdraw_reads(struct talk *talk)
{
	uint8_t outcomes[MAX_PARCELS] = {};

	start_and_withdraw(talk, WEFT_OP_READ, outcomes);
	expect(talk, outcomes);
}

static void await_outcomes(struct talk *talk)
{
	hear(talk, (uint8_t[MAX_PARCELS]){}, MAX_PARCELS);
}

const struct exchange withdrawn_reads = { "withdrawn reads", FROM_HOST, .guest = withdraw_reads,
					  .host = await_outcomes };

static void withdraw_send(struct talk *talk)
{
	start_and_withdraw(talk, WEFT_OP_SEND, (uint8_t[MAX_PARCELS]){});
}

static void receive_if_sent(struct talk *talk)
{
	struct parcel *parcel = talk->parcels;
	uint8_t outcomes[MAX_PARCELS] = {};

	parcel_issue(talk, parcel, WEFT_OP_RECV);
	hear(talk, outcomes, sizeof(outcomes));
	if (outcomes[0] == WEFT_DONE) {
		parcel_moves(parcel);
		return;
	}
	request_cancel(&parcel->request);
	if (outcomes[0] == WEFT_NO_EFFECT)
		must_fail(&parcel->request, WEFT_R_CANCELLED);
	else
		parcel->here = may_fail(&parcel->request, WEFT_R_CANCELLED, WEFT_R_PEER_CANCELLED);
}

const struct exchange withdrawn_send = { "withdrawn send", FROM_GUEST, .one_parcel = true,
					 .guest = withdraw_send, .host = receive_if_sent };
