// SPDX-License-Identifier: GPL-2.0
/* What is fenced behind a failure fails, and has no effect. */
#include <poll.h>
#include <sys/mman.h>

#include "lib/fixture.h"
#include "lib/steps.h"

enum {
	FIRST = 1,
	FENCED,
	LATER
};

/* It passes the checks at submission, and faults when its bytes are to move. */
static struct weft_buf unreadable(void)
{
	void *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);

	MUST(page != MAP_FAILED);
	return weft_ptr(page, PAGE);
}

static void queue_done(weft_handle endpoint)
{
	QUEUE(FENCED, send, endpoint, weft_ptr("done", 4))->flags = WEFT_SQE_FENCE;
}

static void queue_write_out_of_range(const struct area *area)
{
	QUEUE(FIRST, write, area->remote, area->len, whole(area));
}

static void await_unread(void)
{
	MUST(poll(&(struct pollfd){ weft_fd(ctx), POLLIN, 0 }, 1, patience_ms()) == 1);
}

static void fence_fails(void)
{
	ENDS(FENCED, WEFT_R_FENCE, WEFT_NO_EFFECT);
}

static void nothing_was_sent(void)
{
	flush_link();
	FAILS(weft_probe_tag(ctx, WEFT_ANY, 0, 0, WEFT_SQE_NOWAIT, NULL), WEFT_R_WOULD_WAIT);
	pair_barrier();
}

ENDPOINT_TEST(fence_fails_behind_a_write_that_fails_on_its_way)
{
	struct area area = share(PAGE, ALL_RIGHTS);

	QUEUE(FIRST, write, area.remote, 0, unreadable());
	queue_done(ep);
	QUEUE(LATER, fetch_add, area.remote, 0, 8, 1);
	ASSERT_EQ(ep, ENDS(FIRST, WEFT_R_FAULT, WEFT_NO_EFFECT).extra);
	fence_fails();
	ENDS(LATER, WEFT_R_FENCE, WEFT_NO_EFFECT);
	nothing_was_sent();
	ASSERT_TRUE(all_bytes(area.data, PAGE, 0));
	still_works();
}

ENDPOINT_TEST(fence_fails_behind_a_request_that_is_refused)
{
	struct area area = share(PAGE, ALL_RIGHTS);

	queue_write_out_of_range(&area);
	queue_done(ep);
	QUEUE(LATER, send, ep, NOTHING);
	ENDS(FIRST, WEFT_R_GRANT_RANGE, WEFT_NO_EFFECT);
	fence_fails();
	ENDS(LATER, WEFT_R_FENCE, WEFT_NO_EFFECT);

	OK(weft_close(ctx, area.remote));
	QUEUE(FIRST, write, area.remote, 0, whole(&area));
	queue_done(ep);
	ENDS(FIRST, WEFT_R_HANDLE, WEFT_NO_EFFECT);
	fence_fails();
	nothing_was_sent();
}

ENDPOINT_TEST(fence_fails_behind_a_failure_that_is_still_unread)
{
	struct area area = share(PAGE, ALL_RIGHTS);

	START(FIRST, write, area.remote, 0, unreadable());
	await_unread();
	/* These take their own completions from behind it, and the handle that it names. */
	OK(weft_read(ctx, area.remote, 0, whole(&area)));
	OK(weft_close(ctx, area.remote));
	queue_done(ep);
	fence_fails();
	ENDS(FIRST, WEFT_R_FAULT, WEFT_NO_EFFECT);
	nothing_was_sent();
}

static void reap_a_failure_before_submitting_the_fence(void)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	struct weft_cqe cqe;

	queue_write_out_of_range(&area);
	OK(weft_submit(ctx));
	queue_done(ep);
	ASSERT_EQ(1, weft_reap(ctx, &cqe, 1));
	STATUS_IS(&cqe.status, WEFT_R_GRANT_RANGE, WEFT_NO_EFFECT);
	fence_fails();

	queue_write_out_of_range(&area);
	OK(weft_submit(ctx));
	queue_done(ep);
	ENDS(FIRST, WEFT_R_GRANT_RANGE, WEFT_NO_EFFECT);
	fence_fails();
	nothing_was_sent();
}

ENDPOINT_TEST(fence_that_was_prepared_before_the_failure_was_read_fails)
{
	reap_a_failure_before_submitting_the_fence();
	REOPEN_WITH(.flags = WEFT_SETUP_POLL);
	ep = connect_pair();
	reap_a_failure_before_submitting_the_fence();
}

NODE_TEST(fence_that_waited_for_room_on_the_ring_fails)
{
	struct weft_cqe cqes[2];
	struct area area;

	REOPEN_WITH(.sq_entries = 4, .cq_entries = 2);
	ep = connect_pair();
	area = share(PAGE, ALL_RIGHTS);
	queue_write_out_of_range(&area);
	QUEUE(LATER, nop);
	queue_done(ep);
	ASSERT_EQ(2, weft_wait(ctx, cqes, 2, 2, patience_ms()));
	fence_fails();
	nothing_was_sent();
}

ENDPOINT_TEST(fence_fails_behind_a_request_that_is_cancelled)
{
	struct area area = share(PAGE, ALL_RIGHTS);

	/* Nobody receives it, so the rest are held. */
	QUEUE(FIRST, send, ep, NOTHING)->flags = WEFT_SQE_SYNC;
	queue_done(ep);
	OK(weft_submit(ctx));
	OK(weft_cancel(ctx, FIRST));
	ENDS(FIRST, WEFT_R_CANCELLED, EITHER_EFFECT);
	fence_fails();
	nothing_was_sent();

	/* One that is itself held fails only the fences behind it. */
	QUEUE(10, send, ep, NOTHING)->flags = WEFT_SQE_SYNC;
	QUEUE(11, write, area.remote, 0, whole(&area))->flags = WEFT_SQE_FENCE;
	QUEUE(FIRST, write, area.remote, 0, whole(&area));
	QUEUE(12, write, area.remote, 0, whole(&area));
	queue_done(ep);
	OK(weft_submit(ctx));
	OK(weft_cancel(ctx, FIRST));
	ENDS(FIRST, WEFT_R_CANCELLED, WEFT_NO_EFFECT);
	pair_barrier();
	OK(weft_recv(ctx, ep, NOTHING, NULL));
	for (int id = 10; id <= 12; id++)
		SUCCEEDS(id);
	fence_fails();
	nothing_was_sent();
}

ENDPOINT_TEST(what_waits_behind_a_fence_that_fails_by_itself_fails_too)
{
	struct area area = share(PAGE, ALL_RIGHTS);

	QUEUE(FIRST, send, ep, NOTHING)->flags = WEFT_SQE_SYNC;
	QUEUE(FENCED, write, area.remote, 0, whole(&area))->flags = WEFT_SQE_FENCE;
	QUEUE(LATER, send, ep, NOTHING);
	OK(weft_submit(ctx));
	pair_barrier();
	OK(weft_revoke(ctx, area.grant));
	ENDS(FENCED, WEFT_R_REVOKED, WEFT_NO_EFFECT);
	ENDS(LATER, WEFT_R_FENCE, WEFT_NO_EFFECT);
	pair_barrier();
	OK(weft_recv(ctx, ep, NOTHING, NULL));
	SUCCEEDS(FIRST);

	QUEUE(FENCED, write, area.remote, 0, whole(&area))->flags = WEFT_SQE_FENCE;
	QUEUE(LATER, send, ep, NOTHING);
	ENDS(FENCED, WEFT_R_REVOKED, WEFT_NO_EFFECT);
	ENDS(LATER, WEFT_R_FENCE, WEFT_NO_EFFECT);
	nothing_was_sent();
}

ENDPOINT_TEST(lease_is_not_handed_back_behind_a_failed_write)
{
	weft_handle lease;

	OK(weft_lend(ctx, PAGE, patience_ms(), NULL));
	pair_barrier();
	OK(weft_alloc(ctx, ep, PAGE, 0, 0, &lease));
	QUEUE(FIRST, write, lease, 0, unreadable());
	QUEUE(FENCED, hand_back, lease, 0);
	ENDS(FIRST, WEFT_R_FAULT, WEFT_NO_EFFECT);
	fence_fails();
	OK(weft_write(ctx, lease, 0, patterned(PAGE, 1)));
	OK(weft_hand_back(ctx, lease, 0));
	pair_barrier();
}

ENDPOINT_TEST(failure_that_was_read_or_is_elsewhere_fails_no_fence)
{
	struct area area = share(PAGE, ALL_RIGHTS);
	weft_handle other = connect_pair();

	queue_write_out_of_range(&area);
	queue_done(other);
	SUCCEEDS(FENCED);
	ENDS(FIRST, WEFT_R_GRANT_RANGE, WEFT_NO_EFFECT);

	/* A receive is none of the requests that a fence waits for. */
	QUEUE(LATER, recv_imm, ep)->flags = WEFT_SQE_NOWAIT;
	queue_done(ep);
	SUCCEEDS(FENCED);
	ENDS(LATER, WEFT_R_WOULD_WAIT, WEFT_NO_EFFECT);
	OK(weft_recv(ctx, ep, whole(&area), NULL));
	OK(weft_recv(ctx, other, whole(&area), NULL));
	pair_barrier();
}

TEST_HARNESS_MAIN
