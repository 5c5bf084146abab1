// SPDX-License-Identifier: GPL-2.0
/* Making a connection: rdma_cm, QPs and CM private data. */
#include <string.h>

#include "peer.h"

/* About a second: shorter ones make emulated nodes retransmit all the time. */
#define ACK_TIMEOUT 18
#define RETRIES 6

/* Of the peers in this process: the one that listens, and the one that is connecting */
static struct peer *port_holder;
static const struct peer *initiator;

static void hear(struct cm_data *theirs, const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;

	CHECK(param->private_data && param->private_data_len >= sizeof(*theirs),
	      "%s (status %d) has no CM private data", rdma_event_str(event->event), event->status);
	memcpy(theirs, param->private_data, sizeof(*theirs));
	CHECK(theirs->magic == WIRE_MAGIC, "%s (status %d) has magic %#x",
	      rdma_event_str(event->event), event->status, theirs->magic);
	CHECK(theirs->version == WIRE_VERSION, "the CM private data has version %u",
	      theirs->version);
	CHECK(theirs->features == FEATURE_FIRST_BURSTS, "the CM private data has features %#x",
	      theirs->features);
	CHECK(all_zero((const uint8_t *)param->private_data + sizeof(*theirs),
		       param->private_data_len - sizeof(*theirs)),
	      "the padding behind the CM private data is not zero");
}

static struct cm_data reply(const struct peer *peer, const struct cm_data *call,
			    enum refusal refusal)
{
	struct cm_data cm_data = peer->ours;

	memset(cm_data.secret, 0, sizeof(cm_data.secret));
	cm_data.qp = call->qp;
	cm_data.qps = call->qps;
	cm_data.resume = call->resume;
	cm_data.conn = call->conn;
	cm_data.refusal = refusal;
	return cm_data;
}

static enum refusal answer_to_call_back(const struct cm_data *call)
{
	if (initiator && !initiator->disowned &&
	    !memcmp(call->secret, initiator->ours.secret, sizeof(call->secret)))
		return REFUSAL_CONFIRMED;
	return REFUSAL_UNKNOWN;
}

static void take_call(struct peer *peer, struct rdma_cm_event *event)
{
	struct rdma_cm_id *id = event->id;
	struct cm_data call, refusal;

	hear(&call, event);
	CHECK(call.resume || call.qp || ntohs(rdma_get_dst_port(id)) < PRIVILEGED_PORTS,
	      "a link is initiated from port %u", ntohs(rdma_get_dst_port(id)));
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
	CHECK(!peer->caller, "two QPs are being connected at once");
	peer->theirs = call;
	peer->caller = id;
}

static void handle_event(struct peer *peer, const struct rdma_cm_event *event)
{
	struct qp *qp = event->id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ESTABLISHED:
	case RDMA_CM_EVENT_REJECTED:
		qp->reset = event->status == -ECONNRESET && !event->param.conn.private_data_len;
		if (qp->conn->active && !qp->reset)
			hear(&peer->theirs, event);
		qp->answered = true;
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		rdma_disconnect(event->id);
		conn_lose(qp->conn, "disconnected");
		return;
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return;
	case RDMA_CM_EVENT_ADDR_RESOLVED:
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		break;
	default:
		FAIL("%s, status %d", rdma_event_str(event->event), event->status);
	}
	qp->last_event = event->event;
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
	struct rdma_cm_id *id = peer->conn->qps[index].id;
	struct ibv_qp_init_attr attr = {
		.send_cq = peer->conn->cq,
		.recv_cq = peer->conn->cq,
		.qp_type = IBV_QPT_RC,
		.cap.max_send_wr = LINK_CREDITS + 1,
		.cap.max_recv_wr = LINK_CREDITS,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	uint8_t timeout = ACK_TIMEOUT;

	CHECK(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1),
	      "setting the ACK timeout: %m");
	CHECK(!rdma_create_qp(id, peer->conn->pd, &attr), "rdma_create_qp: %m");
	for (unsigned int slot = 0; index == 0 && slot < LINK_CREDITS; slot++)
		packet_post_receive(peer, slot);
}

/* There are no RNR retries, because credits leave no need for them. */
static struct rdma_conn_param parameters(const struct cm_data *cm_data)
{
	return (struct rdma_conn_param){
		.private_data = cm_data,
		.private_data_len = sizeof(*cm_data),
		.responder_resources = RDMA_MAX_RESP_RES,
		.initiator_depth = RDMA_MAX_INIT_DEPTH,
		.retry_count = RETRIES,
	};
}

static void check_qp(const struct peer *peer, unsigned int index)
{
	const struct cm_data *theirs = &peer->theirs;

	CHECK(theirs->qp == index && theirs->qps == peer->ours.qps,
	      "QP %u of %u is %u of %u to the other side", index, peer->ours.qps, theirs->qp,
	      theirs->qps);
	CHECK(theirs->conn == peer->conn->number, "connection %u is %u to the other side",
	      peer->conn->number, theirs->conn);
	CHECK(theirs->timeout_ms >= MIN_TIMEOUT_MS, "timeout of %u ms", theirs->timeout_ms);
	CHECK(!theirs->mtu == peer->iwarp, "the CM private data has MTU %u", theirs->mtu);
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

static void resolve(struct peer *peer, struct qp *qp, const char *ip)
{
	struct sockaddr_in address = peer_address(ip, WIRE_PORT);

	CHECK(!rdma_create_id(peer->events, &qp->id, qp, RDMA_PS_TCP), "rdma_create_id: %m");
	if (!peer->ours.resume && !peer->ours.qp && !peer->unprivileged)
		bind_privileged(qp->id);
	qp->last_event = RDMA_CM_EVENT_ADDR_ERROR;
	CHECK(!rdma_resolve_addr(qp->id, NULL, (struct sockaddr *)&address, patience_ms()),
	      "rdma_resolve_addr: %m");
	PEER_WAIT(peer, qp->last_event == RDMA_CM_EVENT_ADDR_RESOLVED);
	CHECK(!rdma_resolve_route(qp->id, patience_ms()), "rdma_resolve_route: %m");
	PEER_WAIT(peer, qp->last_event == RDMA_CM_EVENT_ROUTE_RESOLVED);
}

/* The module calls back to the port, which may be another peer's. */
static bool qp_answered(const struct qp *qp)
{
	if (port_holder && port_holder != initiator)
		link_handle_events(port_holder);
	return qp->answered;
}

/* After a refusal the connection is spent, and the reject's CM private data is in peer->theirs. */
enum refusal link_connect_qp(struct peer *peer, const char *ip, unsigned int index)
{
	struct rdma_conn_param param = parameters(&peer->ours);
	uint64_t incarnation = peer->theirs.incarnation;
	struct qp *qp = &peer->conn->qps[index];

	param.private_data_len = peer->cm_data_size;
	peer->conn->active = true;
	peer->conn->number = peer->ours.conn;
	peer->ours.qp = index;
	resolve(peer, qp, ip);
	create_queue_pair(peer, index);
	CHECK(!rdma_connect(qp->id, &param), "rdma_connect: %m");
	initiator = peer;
	PEER_WAIT(peer, qp_answered(qp));
	initiator = NULL;
	if (qp->reset)
		return REFUSAL_LOST;
	CHECK(all_zero(peer->theirs.secret, sizeof(peer->theirs.secret)), "a reply has a secret");
	if (qp->last_event == RDMA_CM_EVENT_REJECTED) {
		CHECK(peer->theirs.refusal, "a reject gives no reason");
		return peer->theirs.refusal;
	}
	check_qp(peer, index);
	CHECK((!index && !peer->ours.resume) || peer->theirs.incarnation == incarnation,
	      "the incarnation changed");
	return REFUSAL_NONE;
}

/* Connects peer->ours.qps QPs. The connection is up after peer_start(). */
void link_connect(struct peer *peer, const char *ip)
{
	for (unsigned int index = 0; index < peer->ours.qps; index++)
		CHECK(link_connect_qp(peer, ip, index) == REFUSAL_NONE, "QP %u got refusal %u",
		      index, peer->theirs.refusal);
}

void link_listen(struct peer *peer, const char *local_ip)
{
	struct sockaddr_in address = peer_address(local_ip, WIRE_PORT);

	CHECK(!rdma_create_id(peer->events, &peer->listener, NULL, RDMA_PS_TCP),
	      "rdma_create_id: %m");
	CHECK(!rdma_bind_addr(peer->listener, (struct sockaddr *)&address), "rdma_bind_addr: %m");
	CHECK(!rdma_listen(peer->listener, MAX_QPS), "rdma_listen: %m");
	port_holder = peer;
}

/* It blocks, on an id without a channel. Not for iWARP, where a connect takes a queue pair. */
enum refusal link_call_back(const struct peer *peer, const char *ip, const uint8_t secret[16])
{
	struct sockaddr_in address = peer_address(ip, WIRE_PORT);
	struct cm_data call = peer->ours, answer;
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

/* Leaves the caller's CM private data in peer->theirs. */
void link_await_call(struct peer *peer)
{
	PEER_WAIT(peer, peer->caller);
}

void link_refuse(struct peer *peer, enum refusal refusal)
{
	struct cm_data cm_data;

	link_await_call(peer);
	cm_data = reply(peer, &peer->theirs, refusal);
	CHECK(!rdma_reject(peer->caller, &cm_data, sizeof(cm_data)), "rdma_reject: %m");
	rdma_destroy_id(peer->caller);
	peer->caller = NULL;
}

static void accept_qp(struct peer *peer, unsigned int index, const struct cm_data *first)
{
	struct qp *qp = &peer->conn->qps[index];
	struct cm_data cm_data;
	struct rdma_conn_param param = parameters(&cm_data);

	link_await_call(peer);
	check_qp(peer, index);
	CHECK(peer->theirs.incarnation == first->incarnation &&
		      peer->theirs.resume == first->resume &&
		      memcmp(peer->theirs.secret, first->secret, sizeof(first->secret)) == 0,
	      "QP %u has another incarnation, resume or secret than QP 0", index);
	cm_data = reply(peer, &peer->theirs, REFUSAL_NONE);
	qp->id = peer->caller;
	qp->id->context = qp;
	peer->caller = NULL;
	create_queue_pair(peer, index);
	CHECK(!rdma_accept(qp->id, &param), "rdma_accept: %m");
	PEER_WAIT(peer, qp->last_event == RDMA_CM_EVENT_ESTABLISHED);
}

static void check_call(const struct peer *peer, const struct cm_data *call)
{
	CHECK(call->qps >= 1 && call->qps <= MAX_QPS, "a connection of %u QPs", call->qps);
	CHECK(!all_zero(call->secret, sizeof(call->secret)), "the active side has no secret");
	CHECK(call->resume == peer->ours.resume, "a call has resume %u", call->resume);
	CHECK(memcmp(call->secret, peer->ours.secret, sizeof(call->secret)) == 0,
	      "a call has another secret than its link");
	CHECK(call->conn % 2 != peer->ours.conn % 2, "connection %u is ours to make", call->conn);
}

/* Accepts every QP, and waits for the active side's first packet. */
void link_accept(struct peer *peer)
{
	struct cm_data first;

	link_await_call(peer);
	first = peer->theirs;
	if (!peer->ours.resume) {
		memcpy(peer->ours.secret, first.secret, sizeof(first.secret));
		peer->ours.conn = 1;
	}
	check_call(peer, &first);
	peer->ours.qps = first.qps;
	peer->conn->number = first.conn;
	for (unsigned int index = 0; index < first.qps; index++)
		accept_qp(peer, index, &first);
	PEER_WAIT(peer, peer->conn->up);
}
