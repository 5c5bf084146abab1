// SPDX-License-Identifier: GPL-2.0
/* What is urgent comes first for credits, CTS slots and pins, which the peer makes scarce. */
#include "lib/fixture.h"
#include "lib/steps.h"
#include "support/rendezvous.h"
#include "support/sides.h"

/* So many small messages use up the credits exactly, and so many more wait. */
#define SMALL_SENT 128
#define SMALL_WAITING 16
#define SMALL_COST (MESSAGE_CREDITS / SMALL_SENT)
#define SMALL_LENGTH (SMALL_COST - MESSAGE_COST)
#define CRITICAL_SEED 1000

/* The small ones are requests 1, and the critical one behind them is request 2. */
static void module_runs_out_of_credits(void)
{
	module_accepts();
	for (int i = 0; i < SMALL_SENT + SMALL_WAITING; i++)
		QUEUE(1, send_tag, ep, patterned(SMALL_LENGTH, i), i)->priority = WEFT_PRIORITY_LOW;
	for (int i = 0; i < SMALL_SENT; i++)
		SUCCEEDS(1);
	QUEUE(2, send_tag, ep, patterned(MAX_EAGER, CRITICAL_SEED), CRITICAL_SEED)->priority =
		WEFT_PRIORITY_CRITICAL;
	OK(weft_submit(ctx));
	pair_barrier();
}

static void module_sends_the_rest(void)
{
	for (int i = 0; i < SMALL_WAITING; i++)
		SUCCEEDS(1);
}

static void peer_keeps_all_credits(void)
{
	peer_connects(1);
	for (int i = 0; i < SMALL_SENT; i++)
		ASSERT_EQ(FRAME_MESSAGE, peer_next(peer)->type);
	ASSERT_EQ(0, far->theirs.messages);
	pair_barrier();
}

/* One small message at a time, and the module has the chance to spend each. */
static void peer_repays(unsigned int messages)
{
	while (messages--) {
		PUT(far, CREDIT, .credit = { .messages = SMALL_COST });
		far->theirs.messages += SMALL_COST;
		peer_request_ack(peer);
	}
}

static void peer_receives_waiting(int first, int end)
{
	for (int i = first; i < end; i++)
		peer_receives(far, SMALL_LENGTH, SMALL_SENT + i);
}

MODULE_SIDE(credits_are_saved_up_for_a_critical_message)
{
	module_runs_out_of_credits();
	SUCCEEDS(2);
	module_sends_the_rest();
}

PEER_SIDE(credits_are_saved_up_for_a_critical_message)
{
	peer_keeps_all_credits();
	peer_repays((MESSAGE_COST + MAX_EAGER) / SMALL_COST + 1);
	peer_receives(far, MAX_EAGER, CRITICAL_SEED);
	peer_repays(SMALL_WAITING);
	peer_receives_waiting(0, SMALL_WAITING);
}

MODULE_SIDE(cancelled_message_frees_the_credits_saved_for_it)
{
	module_runs_out_of_credits();
	pair_barrier();
	OK(weft_cancel(ctx, 2));
	ENDS(2, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	module_sends_the_rest();
}

PEER_SIDE(cancelled_message_frees_the_credits_saved_for_it)
{
	const int saved = 2;

	peer_keeps_all_credits();
	peer_repays(saved);
	ASSERT_FALSE(peer->rx_queue);
	pair_barrier();
	/* With no further CREDIT to wake them */
	peer_receives_waiting(0, saved);
	peer_repays(SMALL_WAITING - saved);
	peer_receives_waiting(saved, SMALL_WAITING);
}

#define CALM_MAX_CTS 28
/* It could take every CTS slot of the link. */
#define HUGE_LENGTH (32 * MIB)
#define HUGE_ID (MESSAGE_ID + 1)

MODULE_SIDE(huge_message_leaves_cts_slots_for_a_critical_one)
{
	struct area area = new_area(HUGE_LENGTH);

	module_accepts();
	QUEUE(2, recv, ep, whole(&area))->priority = WEFT_PRIORITY_LOW;
	module_receives_long(SHORT_LENGTH, 1);
	ENDS(2, WEFT_R_PEER_CANCELLED, EITHER_EFFECT);
}

PEER_SIDE(huge_message_leaves_cts_slots_for_a_critical_one)
{
	peer_connects(1);
	far->priority = WEFT_PRIORITY_LOW;
	endpoint_send_rts(far, HUGE_ID, 0, HUGE_LENGTH);
	for (int i = 0; i < CALM_MAX_CTS; i++)
		ASSERT_EQ(HUGE_ID, endpoint_expect(far, FRAME_CTS)->cts.id);
	peer_request_ack(peer);
	ASSERT_FALSE(peer->rx_queue);

	far->priority = WEFT_PRIORITY_CRITICAL;
	peer_sends_long(SHORT_LENGTH, 1, true);
	PUT(far, ABORT, .abort = { .id = HUGE_ID });
	ASSERT_EQ(HUGE_ID, endpoint_expect(far, FRAME_ABORTED)->aborted.id);
}

#define LINK_MAX_CTS 32
#define CALM_ENDPOINTS 8
/* Enough to take every CTS slot of the link twice */
#define CROWD_LENGTH (2 * HUGE_LENGTH)

/* One of several huge messages, each on its own endpoint */
struct huge {
	struct endpoint *end;
	uint64_t open[LINK_MAX_CTS]; /* the offsets of its CTS frames */
	unsigned int nr_open;
};

static void module_receives_crowd(int count)
{
	struct area area = new_area(CROWD_LENGTH);

	module_accepts();
	for (int i = 0; i < count; i++) {
		if (i)
			OK(weft_accept(ctx, listener, &ep));
		START(i, recv, ep, whole(&area));
	}
	pair_barrier();
	for (int i = 0; i < count; i++)
		ENDS(i, WEFT_R_PEER_CANCELLED, EITHER_EFFECT);
}

static void peer_connects_crowd(struct huge *crowd, int count)
{
	peer_connects(1);
	for (int i = 0; i < count; i++)
		crowd[i] = (struct huge){ .end = i ? endpoint_connect(peer, SERVICE) : far };
	pair_barrier();
}

static void peer_takes_exactly(struct huge *huge, unsigned int slots)
{
	for (huge->nr_open = 0; huge->nr_open < slots; huge->nr_open++)
		huge->open[huge->nr_open] = endpoint_expect(huge->end, FRAME_CTS)->cts.offset;
	peer_request_ack(peer);
	ASSERT_FALSE(peer->rx_queue);
}

static void huge_starts_with(struct huge *huge, enum weft_priority priority, unsigned int slots)
{
	huge->end->priority = priority;
	endpoint_send_rts(huge->end, HUGE_ID, 0, CROWD_LENGTH);
	peer_takes_exactly(huge, slots);
}

/* Answers its open CTS frames one by one. Nobody reads the message, so nothing is written. */
static void huge_goes_on_with(struct huge *huge, unsigned int slots)
{
	for (unsigned int i = 0; i < huge->nr_open; i++) {
		PUT(huge->end, FIN, .fin = { .id = HUGE_ID, .offset = huge->open[i] });
		peer_request_ack(peer);
	}
	peer_takes_exactly(huge, slots);
}

static void peer_aborts_crowd(struct huge *crowd, int count)
{
	for (int i = 0; i < count; i++) {
		PUT(crowd[i].end, ABORT, .abort = { .id = HUGE_ID });
		/* The others may take the slots that come free. */
		endpoint_expect_after(crowd[i].end, FRAME_CTS, FRAME_ABORTED);
	}
}

MODULE_SIDE(critical_messages_share_the_cts_slots)
{
	module_receives_crowd(2);
}

PEER_SIDE(critical_messages_share_the_cts_slots)
{
	struct huge crowd[2];

	peer_connects_crowd(crowd, 2);
	huge_starts_with(&crowd[0], WEFT_PRIORITY_CRITICAL, LINK_MAX_CTS);
	huge_starts_with(&crowd[1], WEFT_PRIORITY_CRITICAL, 1);
	huge_goes_on_with(&crowd[0], LINK_MAX_CTS / 2);
	huge_goes_on_with(&crowd[1], LINK_MAX_CTS / 2);
	peer_aborts_crowd(crowd, 2);
}

MODULE_SIDE(many_huge_messages_leave_cts_slots_for_a_critical_one)
{
	module_receives_crowd(CALM_ENDPOINTS + 1);
}

PEER_SIDE(many_huge_messages_leave_cts_slots_for_a_critical_one)
{
	struct huge crowd[CALM_ENDPOINTS + 1];

	peer_connects_crowd(crowd, ARRAY_SIZE(crowd));
	huge_starts_with(&crowd[0], WEFT_PRIORITY_NORMAL, CALM_MAX_CTS);
	huge_starts_with(&crowd[1], WEFT_PRIORITY_NORMAL, LINK_MAX_CTS - CALM_MAX_CTS);
	for (int i = 2; i < CALM_ENDPOINTS; i++)
		huge_starts_with(&crowd[i], WEFT_PRIORITY_NORMAL, 1);
	/* Rounded up, their shares would take all. An urgent share is rounded up. */
	for (int i = 0; i < CALM_ENDPOINTS; i++)
		huge_goes_on_with(&crowd[i], CALM_MAX_CTS / CALM_ENDPOINTS);
	huge_starts_with(&crowd[CALM_ENDPOINTS], WEFT_PRIORITY_CRITICAL,
			 (LINK_MAX_CTS + CALM_ENDPOINTS) / (CALM_ENDPOINTS + 1));
	peer_aborts_crowd(crowd, ARRAY_SIZE(crowd));
}

#define PIN_WAITERS 4

MODULE_SIDE(critical_message_gets_the_next_pin)
{
	uint8_t *data = map_memory(PIN_WAITERS * PAGE);

	/* Half of it is for receives: one pin, of one page. */
	become_user(2 * PAGE);
	module_accepts();
	for (int i = 0; i < PIN_WAITERS; i++) {
		if (i)
			OK(weft_accept(ctx, listener, &ep));
		QUEUE(i, recv, ep, weft_ptr(data + i * PAGE, PAGE))->priority = WEFT_PRIORITY_LOW;
		OK(weft_submit(ctx));
	}
	pair_barrier();
	for (int i = 0; i < PIN_WAITERS; i++) {
		SUCCEEDS(i);
		ASSERT_TRUE(has_pattern(data + i * PAGE, PAGE, i));
	}
}

PEER_SIDE(critical_message_gets_the_next_pin)
{
	/* The first has the pin already when the last, which is critical, comes. */
	static const int order[PIN_WAITERS] = { 0, 3, 1, 2 };
	struct endpoint *ends[PIN_WAITERS];

	peer->uid = NOBODY;
	peer_connects(1);
	for (int i = 0; i < PIN_WAITERS; i++)
		ends[i] = i ? endpoint_connect(peer, SERVICE) : far;
	pair_barrier();
	for (int i = 0; i < PIN_WAITERS; i++) {
		ends[i]->priority = i < PIN_WAITERS - 1 ? WEFT_PRIORITY_LOW :
							  WEFT_PRIORITY_CRITICAL;
		endpoint_send_rts(ends[i], MESSAGE_ID, i, PAGE);
		peer_request_ack(peer);
	}
	for (int i = 0; i < PIN_WAITERS; i++) {
		far = ends[order[i]];
		peer_serves_all_cts(PAGE, order[i], true);
	}
}

TEST_HARNESS_MAIN
