// SPDX-License-Identifier: GPL-2.0
/* Connecting a rail: rdma_cm, lanes and greetings. */
#include <string.h>

#include "peer.h"

/* About a second: shorter ones make emulated nodes retransmit all the time. */
#define ACK_TIMEOUT 18
#define RETRIES 6

/* Of the peers in this process: the one that listens, and the one that is dialling */
static struct peer *port_holder;
static const struct peer *founder;

static void hear(struct greeting *theirs, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;

	CHECK(param->private_data && param->private_data_len >= sizeof(*theirs),
	      "%s (status %d) has no greeting", rdma_event_str(event->event), event->status);
	memcpy(theirs, param->private_data, sizeof(*theirs));
	CHECK(theirs->magic == WIRE_MAGIC, "%s (status %d) has magic %#x",
	      rdma_event_str(event->event), event->status, theirs->magic);
	CHECK(theirs->version == WIRE_VERSION, "greeted with version %u", theirs->version);
	CHECK(theirs->features == FEATURE_PREVIEWS, "greeted with features %#x", theirs->features);
	CHECK(all_zero((const uint8_t *)param->private_data + sizeof(*theirs),
		       param->private_data_len - sizeof(*theirs)),
	      "the padding behind the greeting is not zero");
}

static struct greeting reply(const struct peer *peer, const struct greeting *call,
			     enum refusal refusal)
{
	struct greeting greeting = peer->ours;

	memset(greeting.secret, 0, sizeof(greeting.secret));
	greeting.lane = call->lane;
	greeting.lanes = call->lanes;
	greeting.resume = call->resume;
	greeting.rail = call->rail;
	greeting.refusal = refusal;
	return greeting;
}

static enum refusal answer_to_call_back(const struct greeting *call)
{
	if (founder && !founder->disowned &&
	    !memcmp(call->secret, founder->ours.secret, sizeof(call->secret)))
		return REFUSAL_CONFIRMED;
	return REFUSAL_UNKNOWN;
}

static void take_call(struct peer *peer, struct rdma_cm_event *event)
{
	struct rdma_cm_id *id = event->id;
	struct greeting call, refusal;

	hear(&call, event);
	CHECK(call.resume || call.lane || ntohs(rdma_get_dst_port(id)) < PRIVILEGED_PORTS,
	      "a link is founded from port %u", ntohs(rdma_get_dst_port(id)));
	rdma_ack_cm_event(event);
	if (call.resume == CALL_BACK || (call.resume && peer->resume_refusal)) {
		refusal = reply(peer, &call,
				call.resume == CALL_BACK ? answer_to_call_back(&call) :
							   peer->resume_refusal);
		/* It fails if the caller has given up. */
		rdma_reject(id, &refusal, sizeof(refusal));
		rdma_destroy_id(id);
		return;
	}
	CHECK(!peer->caller, "two lanes are being dialled at once");
	peer->theirs = call;
	peer->caller = id;
}

static void handle_event(struct peer *peer, const struct rdma_cm_event *event)
{
	struct lane *lane = event->id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ESTABLISHED:
	case RDMA_CM_EVENT_REJECTED:
		lane->reset = event->status == -ECONNRESET && !event->param.conn.private_data_len;
		if (lane->rail->dialled && !lane->reset)
			hear(&peer->theirs, event);
		lane->answered = true;
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		rdma_disconnect(event->id);
		rail_lose(lane->rail, "disconnected");
		return;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		break;
	default:
		FAIL("%s, status %d", rdma_event_str(event->event), event->status);
	}
	lane->last_event = event->event;
}

void link_handle_events(struct peer *peer)
{
	struct rdma_cm_event *event;

	while (!rdma_get_cm_event(peer->events, &event)) {
		if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
			take_call(peer, event);
			continue;
		}
		handle_event(peer, event);
		rdma_ack_cm_event(event);
	}
}

static void create_queue_pair(struct peer *peer, unsigned int index)
{
	struct rdma_cm_id *id = peer->rail->lanes[index].id;
	struct ibv_qp_init_attr attr = {
		.send_cq = peer->rail->cq,
		.recv_cq = peer->rail->cq,
		.qp_type = IBV_QPT_RC,
		.cap.max_send_wr = LINK_CREDITS + 1,
		.cap.max_recv_wr = LINK_CREDITS,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	uint8_t timeout = ACK_TIMEOUT;

	CHECK(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1),
	      "setting the ACK timeout: %m");
	CHECK(!rdma_create_qp(id, peer->rail->pd, &attr), "rdma_create_qp: %m");
	for (unsigned int slot = 0; index == 0 && slot < LINK_CREDITS; slot++)
		packet_post_receive(peer, slot);
}

/* There are no RNR retries, because credits leave no need for them. */
static struct rdma_conn_param parameters(const struct greeting *greeting)
{
	return (struct rdma_conn_param){
		.private_data = greeting,
		.private_data_len = sizeof(*greeting),
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
		.retry_count = RETRIES,
	};
}

static void check_lane(const struct peer *peer, unsigned int index)
{
	const struct greeting *theirs = &peer->theirs;

	CHECK(theirs->lane == index && theirs->lanes == peer->ours.lanes,
	      "lane %u of %u was greeted as %u of %u", index, peer->ours.lanes, theirs->lane,
	      theirs->lanes);
	CHECK(theirs->rail == peer->rail->number, "rail %u was greeted as %u", peer->rail->number,
	      theirs->rail);
	CHECK(theirs->timeout_ms >= MIN_TIMEOUT_MS, "timeout of %u ms", theirs->timeout_ms);
	CHECK(!theirs->mtu == peer->iwarp, "greeted with MTU %u", theirs->mtu);
	CHECK(!theirs->refusal, "refusal %u outside a reject", theirs->refusal);
}

/* Another each time, since TCP may still hold the last. */
static void bind_privileged(struct rdma_cm_id *id)
{
	struct sockaddr_in address = peer_address("0.0.0.0", 0);
	static unsigned int turn;

	turn = turn ?: getpid() * 16;
	do {
		address.sin_port = htons(1 + turn++ % (PRIVILEGED_PORTS / 2));
	} while (rdma_bind_addr(id, (struct sockaddr *)&address) &&
		 (errno == EADDRINUSE || errno == EADDRNOTAVAIL));
}

static void resolve(struct peer *peer, struct lane *lane, const char *ip)
{
	struct sockaddr_in address = peer_address(ip, WIRE_PORT);

	CHECK(!rdma_create_id(peer->events, &lane->id, lane, RDMA_PS_TCP), "rdma_create_id: %m");
	if (!peer->ours.resume && !peer->ours.lane && !peer->unprivileged)
		bind_privileged(lane->id);
	lane->last_event = RDMA_CM_EVENT_ADDR_ERROR;
	CHECK(!rdma_resolve_addr(lane->id, NULL, (struct sockaddr *)&address, patience_ms()),
	      "rdma_resolve_addr: %m");
	PEER_WAIT(peer, lane->last_event == RDMA_CM_EVENT_ADDR_RESOLVED);
	CHECK(!rdma_resolve_route(lane->id, patience_ms()), "rdma_resolve_route: %m");
	PEER_WAIT(peer, lane->last_event == RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* The module calls back to the port, which may be another peer's. */
static bool lane_answered(const struct lane *lane)
{
	if (port_holder && port_holder != founder)
		link_handle_events(port_holder);
	return lane->answered;
}

/* After a refusal the rail is spent, and the reject's greeting is in peer->theirs. */
enum refusal link_dial_lane(struct peer *peer, const char *ip, unsigned int index)
{
	struct rdma_conn_param param = parameters(&peer->ours);
	uint64_t incarnation = peer->theirs.incarnation;
	struct lane *lane = &peer->rail->lanes[index];

	param.private_data_len = peer->greeting_size;
	peer->rail->dialled = true;
	peer->rail->number = peer->ours.rail;
	peer->ours.lane = index;
	resolve(peer, lane, ip);
	create_queue_pair(peer, index);
	CHECK(!rdma_connect(lane->id, &param), "rdma_connect: %m");
	founder = peer;
	PEER_WAIT(peer, lane_answered(lane));
	founder = NULL;
	if (lane->reset)
		return REFUSAL_LOST;
	CHECK(all_zero(peer->theirs.secret, sizeof(peer->theirs.secret)), "a reply has a secret");
	if (lane->last_event == RDMA_CM_EVENT_REJECTED) {
		CHECK(peer->theirs.refusal, "a reject gives no reason");
		return peer->theirs.refusal;
	}
	check_lane(peer, index);
	CHECK((!index && !peer->ours.resume) || peer->theirs.incarnation == incarnation,
	      "the incarnation changed");
	return REFUSAL_NONE;
}

/* Connects peer->ours.lanes lanes. The rail is up after peer_start(). */
void link_dial(struct peer *peer, const char *ip)
{
	for (unsigned int index = 0; index < peer->ours.lanes; index++)
		CHECK(link_dial_lane(peer, ip, index) == REFUSAL_NONE, "lane %u got refusal %u",
		      index, peer->theirs.refusal);
}

void link_listen(struct peer *peer, const char *local_ip)
{
	struct sockaddr_in address = peer_address(local_ip, WIRE_PORT);

	CHECK(!rdma_create_id(peer->events, &peer->listener, NULL, RDMA_PS_TCP),
	      "rdma_create_id: %m");
	CHECK(!rdma_bind_addr(peer->listener, (struct sockaddr *)&address), "rdma_bind_addr: %m");
	CHECK(!rdma_listen(peer->listener, MAX_LANES), "rdma_listen: %m");
	port_holder = peer;
}

/* It blocks, on an id without a channel. Not for iWARP, where a connect takes a queue pair. */
enum refusal link_call_back(const struct peer *peer, const char *ip, const uint8_t secret[16])
{
	struct sockaddr_in address = peer_address(ip, WIRE_PORT);
	struct greeting call = peer->ours, answer;
	struct rdma_conn_param param = parameters(&call);
	struct rdma_cm_id *id;

	call.resume = CALL_BACK;
	memcpy(call.secret, secret, sizeof(call.secret));
	CHECK(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) &&
		      !rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, patience_ms()) &&
		      !rdma_resolve_route(id, patience_ms()),
	      "resolving %s: %m", ip);
	CHECK(rdma_connect(id, &param) && id->event, "a call-back was not rejected");
	hear(&answer, id->event);
	rdma_destroy_id(id);
	return answer.refusal;
}

void link_stop_listening(struct peer *peer)
{
	if (peer->caller)
		rdma_destroy_id(peer->caller);
	if (peer->listener)
		rdma_destroy_id(peer->listener);
	if (port_holder == peer)
		port_holder = NULL;
	peer->caller = NULL;
	peer->listener = NULL;
}

/* Leaves the caller's greeting in peer->theirs. */
void link_await_call(struct peer *peer)
{
	PEER_WAIT(peer, peer->caller);
}

void link_refuse(struct peer *peer, enum refusal refusal)
{
	struct greeting greeting;

	link_await_call(peer);
	greeting = reply(peer, &peer->theirs, refusal);
	CHECK(!rdma_reject(peer->caller, &greeting, sizeof(greeting)), "rdma_reject: %m");
	rdma_destroy_id(peer->caller);
	peer->caller = NULL;
}

static void answer_lane(struct peer *peer, unsigned int index, const struct greeting *first)
{
	struct lane *lane = &peer->rail->lanes[index];
	struct greeting greeting;
	struct rdma_conn_param param = parameters(&greeting);

	link_await_call(peer);
	check_lane(peer, index);
	CHECK(peer->theirs.incarnation == first->incarnation &&
		      peer->theirs.resume == first->resume &&
		      memcmp(peer->theirs.secret, first->secret, sizeof(first->secret)) == 0,
	      "lane %u has another incarnation, resume or secret than lane 0", index);
	greeting = reply(peer, &peer->theirs, REFUSAL_NONE);
	lane->id = peer->caller;
	lane->id->context = lane;
	peer->caller = NULL;
	create_queue_pair(peer, index);
	CHECK(!rdma_accept(lane->id, &param), "rdma_accept: %m");
	PEER_WAIT(peer, lane->last_event == RDMA_CM_EVENT_ESTABLISHED);
}

static void check_call(const struct peer *peer, const struct greeting *call)
{
	CHECK(call->lanes >= 1 && call->lanes <= MAX_LANES, "a rail of %u lanes", call->lanes);
	CHECK(!all_zero(call->secret, sizeof(call->secret)), "the dialler has no secret");
	CHECK(call->resume == peer->ours.resume, "a call has resume %u", call->resume);
	CHECK(memcmp(call->secret, peer->ours.secret, sizeof(call->secret)) == 0,
	      "a call has another secret than its link");
	CHECK(call->rail % 2 != peer->ours.rail % 2, "rail %u is ours to dial", call->rail);
}

/* Accepts every lane, and waits for the dialler's first packet. */
void link_answer(struct peer *peer)
{
	struct greeting first;

	link_await_call(peer);
	first = peer->theirs;
	if (!peer->ours.resume) {
		memcpy(peer->ours.secret, first.secret, sizeof(first.secret));
		peer->ours.rail = 1;
	}
	check_call(peer, &first);
	peer->ours.lanes = first.lanes;
	peer->rail->number = first.rail;
	for (unsigned int index = 0; index < first.lanes; index++)
		answer_lane(peer, index, &first);
	PEER_WAIT(peer, peer->rail->up);
}
