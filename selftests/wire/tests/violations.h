/* SPDX-License-Identifier: GPL-2.0 */
/* A peer that breaks a rule loses its link, and a second peer keeps its own. */
#ifndef WIRE_VIOLATIONS_H
#define WIRE_VIOLATIONS_H

#include "sides.h"

#define UNKNOWN_TYPE 200
/* For a fault that belongs to no one frame */
#define ANY_TYPE 0

static void module_drops_the_offender(unsigned int frame_type)
{
	weft_handle bystander;

	module_accepts();
	OK(weft_accept(ctx, listener, &bystander));
	pair_barrier();
	FAILS_WITH(weft_watch(ctx, ep), WEFT_R_PROTOCOL, EITHER_EFFECT);
	ASSERT_TRUE(names_peer(weft_last_status(ctx)));
	if (frame_type != ANY_TYPE) {
		ASSERT_EQ(frame_type, weft_last_status(ctx)->detail[2]);
	}
	module_pongs(bystander);
}

static void peer_offends(void (*offence)(void))
{
	struct endpoint *bystander;

	peer_dials(2);
	bystander = dial_and_connect(peer_create(PEER_IP), 1);
	pair_barrier();
	offence();
	peer_flush(peer);
	PEER_WAIT(peer, peer->ended);
	peer_pings(bystander);
}

#define VIOLATION(name, frame_type)                    \
	static void name##_offence(void);              \
	MODULE_SIDE(name)                              \
	{                                              \
		module_drops_the_offender(frame_type); \
	}                                              \
	PEER_SIDE(name)                                \
	{                                              \
		peer_offends(name##_offence);          \
	}                                              \
	static void name##_offence(void)

VIOLATION(wrong_seq, ANY_TYPE)
{
	peer->frames_sent++;
	peer_sends(far, 8, 0);
}

VIOLATION(unknown_frame_type, UNKNOWN_TYPE)
{
	peer_put(peer, &(struct frame){ .type = UNKNOWN_TYPE, .endpoint = far->remote });
}

VIOLATION(wrong_frame_length, FRAME_IMMEDIATE)
{
	struct frame *frame = FRAME(IMMEDIATE, far->remote, .immediate = { 0, 0 });

	frame->length += 8;
	peer_put(peer, frame);
}

VIOLATION(frame_runs_past_its_packet, ANY_TYPE)
{
	peer_sends(far, 100, 0);
	peer->draft_size -= 8;
}

VIOLATION(message_beyond_credits, FRAME_MESSAGE)
{
	while (far->ours.messages >= MESSAGE_COST + MAX_EAGER)
		peer_sends(far, MAX_EAGER, 0);
	far->ours.messages++;
	peer_sends(far, far->ours.messages - MESSAGE_COST, 0);
}

VIOLATION(immediate_beyond_credits, FRAME_IMMEDIATE)
{
	far->ours.immediates++;
	while (far->ours.immediates)
		endpoint_immediate(far, 0, 0);
}

#endif
