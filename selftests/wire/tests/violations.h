/* SPDX-License-Identifier: GPL-2.0 */
/* A peer that breaks a rule loses its link, and a second peer keeps its own. */
#ifndef WIRE_VIOLATIONS_H
#define WIRE_VIOLATIONS_H

#include "grants.h"
#include "leases.h"
#include "rendezvous.h"
#include "resuming.h"

#define UNKNOWN_TYPE 200
/* For a fault that belongs to no one frame */
#define ANY_TYPE 0

struct offence {
	const char *name;
	void (*commit)(void);
	unsigned int frame_type;
	/* What the module does to make it possible, if anything */
	void (*invite)(void);
};

#define OFFENCE(function, ...)                                     \
	{                                                          \
		.name = #function, .commit = function, __VA_ARGS__ \
	}

static void module_drops_the_offender(const struct offence *offence)
{
	const struct weft_status *status;

	OK(weft_accept(ctx, listener, &ep));
	pair_barrier();
	if (offence->invite)
		offence->invite();
	check_fails(offence->name, weft_watch(ctx, ep), WEFT_R_PROTOCOL, EITHER_EFFECT);
	status = weft_last_status(ctx);
	ASSERT_TRUE(names_peer(status));
	CHECK(offence->frame_type == ANY_TYPE || offence->frame_type == status->detail[2],
	      "%s is blamed on frame type %llu", offence->name, status->detail[2]);
}

static void module_drops_offenders(const struct offence *offences, size_t count)
{
	weft_handle bystander;

	module_accepts();
	module_lends();
	bystander = ep;
	for (size_t i = 0; i < count; i++) {
		module_drops_the_offender(&offences[i]);
		module_pongs(bystander);
	}
}

static void peer_offends(const struct offence *offence)
{
	uint64_t deadline = now_ms() + patience_ms();

	peer = peer_create(PEER_IP);
	far = dial_and_connect(peer, 1);
	pair_barrier();
	offence->commit();
	peer_flush(peer);
	while (!peer->rail->lost)
		peer_step(peer, deadline, offence->name);
	CHECK(peer->heard_last, "%s cost the rail (%s), with no LAST", offence->name,
	      peer->rail->lost);
	/* siw holds even root to the memlock limit. */
	peer_destroy(peer);
}

static void peers_offend(const struct offence *offences, size_t count)
{
	struct endpoint *bystander;

	peer_dials(1);
	bystander = far;
	for (size_t i = 0; i < count; i++) {
		peer_offends(&offences[i]);
		peer_pings(bystander);
	}
	peer = bystander->peer;
}

#define VIOLATIONS(name, ...)                                                 \
	static const struct offence name##_list[] = { __VA_ARGS__ };          \
	MODULE_SIDE(name)                                                     \
	{                                                                     \
		module_drops_offenders(name##_list, ARRAY_SIZE(name##_list)); \
	}                                                                     \
	PEER_SIDE(name)                                                       \
	{                                                                     \
		peers_offend(name##_list, ARRAY_SIZE(name##_list));           \
	}

static void wrong_seq(void)
{
	peer->rail->seq_out++;
	peer_sends(far, 8, 0);
}

static void seq_goes_back(void)
{
	history_replay(peer, 0);
}

static void hears_too_much(void)
{
	peer->rail->packets_received += 1000;
	peer_flush_flagged(peer, 0);
}

static void unknown_frame_type(void)
{
	peer_put(peer, &(struct frame){ .type = UNKNOWN_TYPE, .endpoint = far->remote });
}

static void wrong_frame_length(void)
{
	struct frame *frame = FRAME(IMMEDIATE, far->remote, .immediate = { 0, 0 });

	frame->length += 8;
	peer_put(peer, frame);
}

static void frame_runs_past_its_packet(void)
{
	peer_sends(far, 100, 0);
	peer->draft_size -= 8;
}

VIOLATIONS(bad_packets_cost_the_link, OFFENCE(wrong_seq, ANY_TYPE),
	   OFFENCE(seq_goes_back, ANY_TYPE), OFFENCE(hears_too_much, ANY_TYPE),
	   OFFENCE(unknown_frame_type, UNKNOWN_TYPE), OFFENCE(wrong_frame_length, FRAME_IMMEDIATE),
	   OFFENCE(frame_runs_past_its_packet, ANY_TYPE))

static void gap_on_a_new_rail(void)
{
	peer_redials();
	peer->rail->seq_out = peer->frames_sent + 1;
	peer_sends(far, 8, 0);
}

static void dropped_for_an_endpoint(void)
{
	PUT(far, DROPPED, .dropped = { UNKNOWN_RAIL, true });
}

static void put_with_length(enum frame_type type, uint16_t length)
{
	peer_put(peer, &(struct frame){ .type = type, .length = length });
}

static void dropped_without_a_body(void)
{
	put_with_length(FRAME_DROPPED, 0);
}

static void addresses_for_an_endpoint(void)
{
	PUT(far, ADDRESSES, .body = {});
}

static void part_of_an_address(void)
{
	put_with_length(FRAME_ADDRESSES, sizeof(struct port_address) - 8);
}

static void too_many_addresses(void)
{
	put_with_length(FRAME_ADDRESSES, (MAX_ADDRESSES + 1) * sizeof(struct port_address));
}

VIOLATIONS(bad_resuming_costs_the_link, OFFENCE(gap_on_a_new_rail, ANY_TYPE),
	   OFFENCE(dropped_for_an_endpoint, FRAME_DROPPED),
	   OFFENCE(dropped_without_a_body, FRAME_DROPPED),
	   OFFENCE(addresses_for_an_endpoint, FRAME_ADDRESSES),
	   OFFENCE(part_of_an_address, FRAME_ADDRESSES),
	   OFFENCE(too_many_addresses, FRAME_ADDRESSES))

static void message_beyond_credits(void)
{
	while (far->ours.messages >= MESSAGE_COST + MAX_EAGER)
		peer_sends(far, MAX_EAGER, 0);
	far->ours.messages++;
	peer_sends(far, far->ours.messages - MESSAGE_COST, 0);
}

static void immediate_beyond_credits(void)
{
	far->ours.immediates++;
	while (far->ours.immediates)
		endpoint_immediate(far, 0, 0);
}

static void module_sends_in_vain(void)
{
	module_starts_long(SHORT_LENGTH, 1);
	ENDS(1, WEFT_R_PROTOCOL, WEFT_MAYBE_EFFECT);
}

/* The module hears of no match, but cannot know that there was none. */
static void nonsense_after_an_announce(void)
{
	peer_takes_announce(SHORT_LENGTH, 1);
	unknown_frame_type();
}

static void trim_after_a_pull(void)
{
	uint32_t id = peer_takes_announce(SHORT_LENGTH, 1);

	peer_pulls(id, map_memory(PAGE), 0, 100);
	PUT(far, TRIM, .trim = { .id = id, .length = 200 });
}

static void trim_beyond_the_message(void)
{
	uint32_t id = peer_takes_announce(SHORT_LENGTH, 1);

	PUT(far, TRIM, .trim = { .id = id, .length = SHORT_LENGTH + 1 });
}

/* No write can serve a PULL for an unknown rail, so that one stays open. */
static void pull_repeated_with_another_length(void)
{
	uint32_t id = peer_takes_announce(SHORT_LENGTH, 1);

	PUT(far, PULL, .pull = { .id = id, .length = 100, .rail = UNKNOWN_RAIL });
	PUT(far, PULL, .pull = { .id = id, .length = 200, .rail = UNKNOWN_RAIL });
}

VIOLATIONS(bad_messages_cost_the_link, OFFENCE(message_beyond_credits, FRAME_MESSAGE),
	   OFFENCE(immediate_beyond_credits, FRAME_IMMEDIATE),
	   OFFENCE(nonsense_after_an_announce, UNKNOWN_TYPE, module_sends_in_vain),
	   OFFENCE(trim_after_a_pull, FRAME_TRIM, module_sends_in_vain),
	   OFFENCE(trim_beyond_the_message, FRAME_TRIM, module_sends_in_vain),
	   OFFENCE(pull_repeated_with_another_length, FRAME_PULL, module_sends_in_vain))

static void stream_beyond_the_window(void)
{
	far->ours.stream++;
	endpoint_write_stream(far, map_memory(STREAM_WINDOW + 1), STREAM_WINDOW + 1);
}

static void window_for_nothing_sent(void)
{
	PUT(far, WINDOW, .window = { .bytes = 1 });
}

static void stream_after_shutdown(void)
{
	PUT(far, SHUTDOWN, .body = {});
	PUT(far, STREAM, .body = { 1 });
}

static void second_shutdown(void)
{
	PUT(far, SHUTDOWN, .body = {});
	PUT(far, SHUTDOWN, .body = {});
}

VIOLATIONS(bad_streams_cost_the_link, OFFENCE(stream_beyond_the_window, FRAME_STREAM),
	   OFFENCE(window_for_nothing_sent, FRAME_WINDOW),
	   OFFENCE(stream_after_shutdown, FRAME_STREAM), OFFENCE(second_shutdown, FRAME_SHUTDOWN))

static void alloc_of_nothing(void)
{
	PUT(far, ALLOC, .alloc = { LEASE_ID, 0, 0, PAGE });
}

static void alloc_of_too_much(void)
{
	PUT(far, ALLOC, .alloc = { LEASE_ID, 0, MAX_LEASE + 1, PAGE });
}

static void uneven_alignment(void)
{
	PUT(far, ALLOC, .alloc = { LEASE_ID, 0, PAGE, 3 * PAGE });
}

static void too_large_an_alignment(void)
{
	PUT(far, ALLOC, .alloc = { LEASE_ID, 0, PAGE, 2 * MAX_ALIGNMENT });
}

static void module_grants_a_page(void)
{
	struct area area = new_area(PAGE);

	module_grants(&area, 0, PAGE, ALL_RIGHTS);
}

static void renew_of_a_grant(void)
{
	struct keyring ring;

	peer_imports(IMPORT_ID, &ring);
	PUT(far, RENEW, .renew = { IMPORT_ID, 0 });
}

static void return_of_a_grant(void)
{
	struct keyring ring;

	peer_imports(IMPORT_ID, &ring);
	PUT(far, RETURN, .hand_back = { .id = IMPORT_ID });
}

VIOLATIONS(bad_leases_cost_the_link, OFFENCE(alloc_of_nothing, FRAME_ALLOC),
	   OFFENCE(alloc_of_too_much, FRAME_ALLOC), OFFENCE(uneven_alignment, FRAME_ALLOC),
	   OFFENCE(too_large_an_alignment, FRAME_ALLOC),
	   OFFENCE(renew_of_a_grant, FRAME_RENEW, module_grants_a_page),
	   OFFENCE(return_of_a_grant, FRAME_RETURN, module_grants_a_page))

#endif
