// SPDX-License-Identifier: GPL-2.0
/* Who is at the other end: users, and the privileged ports that vouch for them. */
#include "lib/fixture.h"
#include "support/cm.h"
#include "support/sides.h"

#define STRANGER 4321

static uint32_t peer_uid_of(weft_handle endpoint)
{
	uint32_t uid, pid;

	OK(weft_peer_credentials(ctx, endpoint, &uid, &pid));
	ASSERT_EQ(0, pid);
	return uid;
}

MODULE_SIDE(caller_of_another_user_is_told_the_owner)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(caller_of_another_user_is_told_the_owner)
{
	const struct frame *frame;

	peer_connects(1);
	peer->uid = STRANGER;
	frame = endpoint_expect(endpoint_request(peer, SERVICE), FRAME_REFUSE);
	ASSERT_EQ(WEFT_R_OTHER_USER, frame->refuse.reason);
	ASSERT_EQ(0, frame->refuse.retry);
	ASSERT_EQ(WEFT_OWNER_OTHER, frame->refuse.owner);
	peer_pings(far);
}

MODULE_SIDE(each_end_vouches_for_its_user)
{
	MUST(!seteuid(NOBODY));
	REOPEN_WITH(.flags = WEFT_SETUP_ANYONE);
	MUST(!seteuid(0));
	module_connects();
	ASSERT_EQ(STRANGER, peer_uid_of(ep));
	module_pongs(ep);
}

PEER_SIDE(each_end_vouches_for_its_user)
{
	const struct frame *frame;

	pair_barrier();
	link_accept(peer);
	frame = peer_next(peer);
	ASSERT_EQ(NOBODY, frame->connect.uid);
	ASSERT_EQ(CONNECT_ANYONE, frame->connect.flags);
	far = endpoint_called(peer, frame, FRAME_CONNECT);
	PUT(far, ACCEPT, .accept = { far->local, STRANGER });
	peer_pings(far);
}

MODULE_SIDE(link_is_not_initiated_from_an_unprivileged_port)
{
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(link_is_not_initiated_from_an_unprivileged_port)
{
	pair_barrier();
	peer->unprivileged = true;
	expect_refusal(peer->ours, REFUSAL_UNPRIVILEGED, 0);
	peer->unprivileged = false;
	peer_connects_properly();
}

MODULE_SIDE(link_is_not_initiated_by_a_caller_whose_port_disowns_it)
{
	module_accepts();
	module_pongs(ep);
}

/* On iWARP nobody calls back, since TCP vouches for the caller's port. */
PEER_SIDE(link_is_not_initiated_by_a_caller_whose_port_disowns_it)
{
	pair_barrier();
	peer->disowned = true;
	if (!peer->iwarp) {
		expect_refusal(peer->ours, REFUSAL_UNPRIVILEGED, 0);
		peer->disowned = false;
	}
	peer_connects_properly();
}

MODULE_SIDE(module_confirms_only_the_link_that_it_is_initiating)
{
	module_connects();
	module_pongs(ep);
}

PEER_SIDE(module_confirms_only_the_link_that_it_is_initiating)
{
	struct cm_data call;

	pair_barrier();
	link_await_call(peer);
	call = peer->theirs;
	if (!peer->iwarp) {
		ASSERT_EQ(REFUSAL_CONFIRMED, link_call_back(peer, MODULE_IP, call.secret));
		ASSERT_EQ(REFUSAL_UNKNOWN, link_call_back(peer, MODULE_IP, peer->ours.secret));
	}
	link_accept(peer);
	if (!peer->iwarp)
		ASSERT_EQ(REFUSAL_UNKNOWN, link_call_back(peer, MODULE_IP, call.secret));
	far = endpoint_accept(peer, SERVICE);
	peer_pings(far);
}

static int bind_error(unsigned int port)
{
	struct sockaddr_in address = peer_address(MODULE_IP, port);
	struct rdma_cm_id *id;

	MUST(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	return rdma_bind_addr(id, (struct sockaddr *)&address) ? errno : 0;
}

/* An effective user other than root has no capabilities. */
MODULE_SIDE(ordinary_user_cannot_take_the_modules_port)
{
	unsigned int port = query().port;
	pid_t child = spawn();

	if (!child) {
		shell("chmod a+rw /dev/infiniband/*");
		MUST(!seteuid(NOBODY));
		ASSERT_EQ(EACCES, bind_error(port));
		ASSERT_EQ(0, bind_error(PRIVILEGED_PORTS));
		_exit(0);
	}
	ASSERT_EQ(0, child_status(child));
	module_accepts();
	module_pongs(ep);
}

PEER_SIDE(ordinary_user_cannot_take_the_modules_port)
{
	peer_connects(1);
	peer_pings(far);
}

TEST_HARNESS_MAIN
