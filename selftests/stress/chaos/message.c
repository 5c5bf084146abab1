// SPDX-License-Identifier: GPL-2.0
/* The exchanges of messages, streams and connections. */
#include <inttypes.h>

#include "talk.h"

static void send_all(struct talk *talk)
{
	parcels_move(talk, WEFT_OP_SEND);
}

static void check_order(const struct talk *talk, uint64_t index, unsigned int seen)
{
	if (index >= talk->count || seen & 1U << index)
		WRONG("message %" PRIu64 " came twice, or was never sent",
		      talk->parcels[0].label + index);
	for (unsigned int earlier = 0; earlier < index; earlier++)
		if (!(seen & 1U << earlier) &&
		    talk->parcels[earlier].priority == talk->parcels[index].priority)
			WRONG("message %" PRIu64 " overtook %u, of the same priority", index,
			      earlier);
}

/* The receives take any parcel, so the order in which they are filled is that of the messages. */
static void receive_all(struct talk *talk)
{
	struct parcel sent[MAX_PARCELS];
	struct request probe;
	unsigned int seen = 0;

	memcpy(sent, talk->parcels, sizeof(sent));
	/* Otherwise a message would seldom come before its receive. */
	if (one_in(&talk->dice, 3)) {
		ISSUE(&probe, talk->priority, probe_tag, talk->endpoint, 0, NOTE);
		succeeds(&probe);
	}
	for_each_parcel(slot, talk) {
		slot->len = talk->longest;
		ISSUE(&slot->request, talk->priority, recv_tag, talk->endpoint,
		      parcel_buf(talk, slot), 0, NOTE);
	}
	for_each_parcel(slot, talk) {
		uint64_t index;

		succeeds(&slot->request);
		index = slot->request.cqe.tag - sent[0].label;
		check_order(talk, index, seen);
		seen |= 1U << index;
		slot->len = sent[index].len;
		slot->seed = sent[index].seed;
		parcel_moves(slot);
	}
}

const struct exchange messages = { "messages", FROM_GUEST, .guest = send_all, .host = receive_all };

static void stream_out(struct talk *talk)
{
	parcels_move(talk, WEFT_OP_STREAM_SEND);
}

static void stream_in(struct talk *talk)
{
	parcels_move(talk, WEFT_OP_STREAM_RECV);
}

const struct exchange stream = { "stream", FROM_GUEST, .guest = stream_out, .host = stream_in };

static void call(struct talk *talk)
{
	struct request request;

	ISSUE(&request, talk->priority, connect, &talk->address);
	talk->endpoint = succeeds(&request);
	parcels_move(talk, WEFT_OP_SEND);
	ISSUE(&request, talk->priority, watch, talk->endpoint);
	must_fail(&request, WEFT_R_PEER_CLOSED);
	close_handle(talk->endpoint);
}

static void answer(struct talk *talk)
{
	struct request request;

	ISSUE(&request, talk->priority, accept, talk->listener);
	talk->endpoint = succeeds(&request);
	parcels_move(talk, WEFT_OP_RECV);
	close_handle(talk->endpoint);
}

const struct exchange connection = { "connect and close", FROM_GUEST, .one_parcel = true,
				     .guest = call, .host = answer };
