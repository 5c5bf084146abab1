// SPDX-License-Identifier: GPL-2.0
/* A peer that breaks a rule loses its link, and nothing else happens. */
#include "lib/fixture.h"
#include "support/grants.h"
#include "support/leases.h"
#include "support/offences.h"
#include "support/rendezvous.h"
#include "support/resuming.h"
#include "support/sides.h"

#define UNKNOWN_TYPE 200

static void wrong_seq(void)
{
	peer->conn->seq_out++;
	peer_sends(far, 8, 0);
}

static void seq_goes_back(void)
{
	history_replay(peer, 0);
}

static void rx_count_too_high(void)
{
	peer->conn->packets_received += 1000;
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
	   OFFENCE(seq_goes_back, ANY_TYPE), OFFENCE(rx_count_too_high, ANY_TYPE),
	   OFFENCE(unknown_frame_type, UNKNOWN_TYPE), OFFENCE(wrong_frame_length, FRAME_IMMEDIATE),
	   OFFENCE(frame_runs_past_its_packet, ANY_TYPE))

static void peer_sends_bytes(size_t length)
{
	memory_start_send(peer, packet_next_header(peer, 0), length);
}

static void part_of_a_header(void)
{
	peer_sends_bytes(sizeof(struct packet_header) - 8);
}

static void part_of_a_frame_header(void)
{
	peer_sends_bytes(sizeof(struct packet_header) + FRAME_HEADER / 2);
}

static void oversized_packet(void)
{
	peer_sends_bytes(PACKET_SIZE + 8);
	peer_is_cut_off();
}

/* An empty packet with one thing wrong: SEND_SPOILT(ack++) */
#define SEND_SPOILT(change)                                                \
	do {                                                               \
		struct packet_header spoilt = packet_next_header(peer, 0); \
		spoilt.change;                                             \
		memory_start_send(peer, spoilt, sizeof(spoilt));           \
	} while (0)

static void packet_of_another_version(void)
{
	SEND_SPOILT(version++);
}

static void acknowledges_too_much(void)
{
	SEND_SPOILT(ack += 1000);
}

static void ack_goes_back(void)
{
	peer_request_ack(peer);
	SEND_SPOILT(ack = 0);
}

static void link_credits_for_nothing_sent(void)
{
	SEND_SPOILT(credits = LINK_CREDITS + 1);
}

VIOLATIONS(bad_headers_cost_the_link, OFFENCE(part_of_a_header, ANY_TYPE),
	   OFFENCE(part_of_a_frame_header, ANY_TYPE),
	   OFFENCE(oversized_packet, .reason = WEFT_R_DISCONNECTED),
	   OFFENCE(packet_of_another_version, ANY_TYPE), OFFENCE(acknowledges_too_much, ANY_TYPE),
	   OFFENCE(ack_goes_back, ANY_TYPE), OFFENCE(link_credits_for_nothing_sent, ANY_TYPE))

static void gap_on_a_new_conn(void)
{
	peer_reconnects();
	peer->conn->seq_out = peer->frames_sent + 1;
	peer_sends(far, 8, 0);
}

static void dropped_for_an_endpoint(void)
{
	PUT(far, DROPPED, .dropped = { UNKNOWN_CONN, true });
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

VIOLATIONS(bad_resuming_costs_the_link, OFFENCE(gap_on_a_new_conn, ANY_TYPE),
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
static void nonsense_after_an_rts(void)
{
	peer_takes_rts(SHORT_LENGTH, 1);
	unknown_frame_type();
}

static void truncate_after_a_cts(void)
{
	uint32_t id = peer_takes_rts(SHORT_LENGTH, 1);

	peer_sends_cts(id, map_memory(PAGE), 0, 100);
	PUT(far, TRUNCATE, .truncate = { .id = id, .length = 200 });
}

static void truncate_beyond_the_message(void)
{
	uint32_t id = peer_takes_rts(SHORT_LENGTH, 1);

	PUT(far, TRUNCATE, .truncate = { .id = id, .length = SHORT_LENGTH + 1 });
}

/* No write can serve a CTS for an unknown connection, so that one stays open. */
static void cts_repeated_with_another_length(void)
{
	uint32_t id = peer_takes_rts(SHORT_LENGTH, 1);

	PUT(far, CTS, .cts = { .id = id, .length = 100, .conn = UNKNOWN_CONN });
	PUT(far, CTS, .cts = { .id = id, .length = 200, .conn = UNKNOWN_CONN });
}

VIOLATIONS(bad_messages_cost_the_link, OFFENCE(message_beyond_credits, FRAME_MESSAGE),
	   OFFENCE(immediate_beyond_credits, FRAME_IMMEDIATE),
	   OFFENCE(nonsense_after_an_rts, UNKNOWN_TYPE, .invite = module_sends_in_vain),
	   OFFENCE(truncate_after_a_cts, FRAME_TRUNCATE, .invite = module_sends_in_vain),
	   OFFENCE(truncate_beyond_the_message, FRAME_TRUNCATE, .invite = module_sends_in_vain),
	   OFFENCE(cts_repeated_with_another_length, FRAME_CTS, .invite = module_sends_in_vain))

static void stream_beyond_credits(void)
{
	far->ours.stream++;
	endpoint_write_stream(far, map_memory(STREAM_CREDITS + 1), STREAM_CREDITS + 1);
}

static void stream_credit_for_nothing_sent(void)
{
	PUT(far, STREAM_CREDIT, .stream_credit = { .bytes = 1 });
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

VIOLATIONS(bad_streams_cost_the_link, OFFENCE(stream_beyond_credits, FRAME_STREAM),
	   OFFENCE(stream_credit_for_nothing_sent, FRAME_STREAM_CREDIT),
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

static void renew_of_a_grant(void)
{
	struct rkey_table table;

	peer_imports(IMPORT_ID, &table);
	PUT(far, RENEW, .renew = { IMPORT_ID, 0 });
}

static void return_of_a_grant(void)
{
	struct rkey_table table;

	peer_imports(IMPORT_ID, &table);
	PUT(far, RETURN, .hand_back = { .id = IMPORT_ID });
}

VIOLATIONS(bad_leases_cost_the_link, OFFENCE(alloc_of_nothing, FRAME_ALLOC),
	   OFFENCE(alloc_of_too_much, FRAME_ALLOC), OFFENCE(uneven_alignment, FRAME_ALLOC),
	   OFFENCE(too_large_an_alignment, FRAME_ALLOC),
	   OFFENCE(renew_of_a_grant, FRAME_RENEW, .invite = module_grants_a_page),
	   OFFENCE(return_of_a_grant, FRAME_RETURN, .invite = module_grants_a_page))

static void message_without_its_tag(void)
{
	struct frame *frame = FRAME(MESSAGE, far->remote, .body = {});

	frame->length--;
	peer_put(peer, frame);
}

static void oversized_stream_frame(void)
{
	struct frame *frame = FRAME(STREAM, far->remote, .body = {});

	frame->length = MAX_EAGER + 1;
	peer_put(peer, frame);
}

static void frame_for_an_unknown_endpoint(void)
{
	far->remote++;
	peer_sends(far, 8, 0);
}

static void credit_for_nothing_sent(void)
{
	PUT(far, CREDIT, .credit = { .messages = 1 });
}

static void atomic_beyond_the_grant(void)
{
	struct rkey_table table;

	peer_imports(IMPORT_ID, &table);
	PUT(far, ATOMIC, .atomic = { IMPORT_ID, ATOMIC_SWAP, 8, .offset = PAGE });
}

static void leave_for_no_known_reason(void)
{
	PUT(far, LEAVE, .leave = { .reason = UNKNOWN_REASON });
}

VIOLATIONS(bad_frames_cost_the_link, OFFENCE(message_without_its_tag, FRAME_MESSAGE),
	   OFFENCE(oversized_stream_frame, FRAME_STREAM),
	   OFFENCE(frame_for_an_unknown_endpoint, FRAME_MESSAGE),
	   OFFENCE(credit_for_nothing_sent, FRAME_CREDIT),
	   OFFENCE(atomic_beyond_the_grant, FRAME_ATOMIC, .invite = module_grants_a_page),
	   OFFENCE(leave_for_no_known_reason, FRAME_LEAVE))

static void data_without_a_defer(void)
{
	PUT(far, DATA, .data = { .id = 1, .paid = 1 });
}

static void data_of_another_length(void)
{
	PUT(far, DEFER, .rts = { .id = 1, .length = 1 });
	PUT(far, DATA, .data = { .id = 1, .paid = 1 });
}

static void data_that_is_neither_paid_nor_fetched(void)
{
	PUT(far, DEFER, .rts = { .id = 1 });
	PUT(far, DATA, .data = { .id = 1 });
}

static void data_for_a_long_message(void)
{
	PUT(far, RTS, .rts = { .id = 1 });
	PUT(far, DATA, .data = { .id = 1, .paid = 1 });
}

static void long_message_deferred(void)
{
	PUT(far, DEFER, .rts = { .id = 1, .length = MAX_EAGER + 1 });
}

VIOLATIONS(bad_deferrals_cost_the_link, OFFENCE(data_without_a_defer, FRAME_DATA),
	   OFFENCE(data_of_another_length, FRAME_DATA),
	   OFFENCE(data_that_is_neither_paid_nor_fetched, FRAME_DATA),
	   OFFENCE(data_for_a_long_message, FRAME_DATA),
	   OFFENCE(long_message_deferred, FRAME_DEFER))

static void accept_without_a_connect(void)
{
	PUT(far, ACCEPT, .accept = { .source = far->local });
}

static void rpc_reply_without_an_rpc(void)
{
	PUT(far, RPC_REPLY, .rpc_reply = { .reason = WEFT_OK });
}

static void aborted_without_an_abort(void)
{
	uint32_t id = peer_takes_rts(SHORT_LENGTH, 1);

	PUT(far, ABORTED, .aborted = { .id = id });
}

static void cts_out_of_order(void)
{
	uint32_t id = peer_takes_rts(SHORT_LENGTH, 1);

	PUT(far, CTS, .cts = { .id = id, .length = 100, .conn = UNKNOWN_CONN, .offset = 100 });
}

static void module_receives_once(void)
{
	module_receives_long(SHORT_LENGTH, 1);
}

static void second_fin(void)
{
	peer_sends_long(SHORT_LENGTH, 1, false);
	peer_request_ack(peer);
	PUT(far, FIN, .fin = { .id = MESSAGE_ID });
}

static void second_import_with_one_id(void)
{
	struct token token = peer_takes_token();
	struct rkey_table table;

	grant_import(far, IMPORT_ID, &token, &table);
	PUT(far, IMPORT, .import = { .id = IMPORT_ID, .token = token });
}

VIOLATIONS(frames_out_of_turn_cost_the_link, OFFENCE(accept_without_a_connect, FRAME_ACCEPT),
	   OFFENCE(rpc_reply_without_an_rpc, FRAME_RPC_REPLY),
	   OFFENCE(aborted_without_an_abort, FRAME_ABORTED, .invite = module_sends_in_vain),
	   OFFENCE(cts_out_of_order, FRAME_CTS, .invite = module_sends_in_vain),
	   OFFENCE(second_fin, FRAME_FIN, .invite = module_receives_once),
	   OFFENCE(second_import_with_one_id, FRAME_IMPORT, .invite = module_grants_a_page))

TEST_HARNESS_MAIN
