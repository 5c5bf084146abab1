// SPDX-License-Identifier: GPL-2.0
/* The peer's resources, and the loop that all its waits go through. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>

#include "peer.h"

/* Not zero, so that a field that was never set shows */
#define FIRST_CONN 2
#define TICK_MS 50

struct sockaddr_in peer_address(const char *ip, uint16_t port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };

	CHECK(inet_pton(AF_INET, ip, &address.sin_addr) == 1, "bad address %s", ip);
	return address;
}

static void never_block(int fd)
{
	CHECK(!fcntl(fd, F_SETFL, O_NONBLOCK), "fcntl: %m");
}

static void find_device(struct peer *peer, const char *local_ip)
{
	struct sockaddr_in address = peer_address(local_ip, 0);

	peer->events = rdma_create_event_channel();
	CHECK(peer->events, "rdma_create_event_channel: %m");
	never_block(peer->events->fd);
	CHECK(!rdma_create_id(peer->events, &peer->device, NULL, RDMA_PS_TCP),
	      "rdma_create_id: %m");
	CHECK(!rdma_bind_addr(peer->device, (struct sockaddr *)&address) && peer->device->verbs,
	      "no RDMA device at %s: %m", local_ip);
	peer->iwarp = peer->device->verbs->device->transport_type == IBV_TRANSPORT_IWARP;
}

static void prepare_cm_data(struct peer *peer)
{
	struct ibv_port_attr port;

	CHECK(!ibv_query_port(peer->device->verbs, peer->device->port_num, &port),
	      "ibv_query_port: %m");
	peer->ours = (struct cm_data){
		.magic = WIRE_MAGIC,
		.version = WIRE_VERSION,
		.features = FEATURE_FIRST_BURSTS,
		.qps = 1,
		.conn = FIRST_CONN,
		.timeout_ms = 8 * patience_ms(),
		.mtu = peer->iwarp ? 0 : 128 << port.active_mtu,
	};
	peer->cm_data_size = sizeof(peer->ours);
	draw_random(&peer->ours.incarnation, sizeof(peer->ours.incarnation));
	draw_random(peer->ours.secret, sizeof(peer->ours.secret));
}

struct peer *peer_create(const char *local_ip)
{
	struct peer *peer = calloc(1, sizeof(*peer));

	CHECK(peer, "out of memory");
	find_device(peer, local_ip);
	peer->wakeups = ibv_create_comp_channel(peer->device->verbs);
	CHECK(peer->wakeups, "ibv_create_comp_channel: %m");
	never_block(peer->wakeups->fd);
	prepare_cm_data(peer);
	peer->conn = conn_create(peer);
	peer->resume_refusal = REFUSAL_BUSY;
	peer->rx_queue_end = &peer->rx_queue;
	return peer;
}

void peer_destroy(struct peer *peer)
{
	while (peer->rx_queue)
		peer_next(peer);
	conn_destroy(peer->conn);
	link_stop_listening(peer);
	ibv_destroy_comp_channel(peer->wakeups);
	rdma_destroy_id(peer->device);
	rdma_destroy_event_channel(peer->events);
	free(peer->current);
	free(peer->history);
	free(peer);
}

void peer_post(struct peer *peer, unsigned int qp, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	wr->send_flags = IBV_SEND_SIGNALED;
	if (ibv_post_send(peer->conn->qps[qp].id->qp, wr, &bad))
		conn_lose(peer->conn, "ibv_post_send failed");
}

static void complete(struct peer *peer, const struct ibv_wc *wc)
{
	enum work work = wc->wr_id >> 32;

	/* A flush follows a refusal or a disconnect, and their events say more. */
	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		return;
	if (wc->status != IBV_WC_SUCCESS)
		conn_lose(peer->conn, ibv_wc_status_str(wc->status));
	else if (work == WORK_RECEIVE)
		packet_received(peer, (uint32_t)wc->wr_id, wc);
	else if (work == WORK_SEND)
		peer->conn->sends_in_flight--;
	else
		peer->conn->work_in_flight = false;
}

static bool reap(struct peer *peer)
{
	struct ibv_wc wc;
	bool any = false;

	while (ibv_poll_cq(peer->conn->cq, 1, &wc) > 0) {
		complete(peer, &wc);
		any = true;
	}
	return any;
}

static void doze(struct peer *peer)
{
	struct pollfd fds[] = {
		{ .fd = peer->wakeups->fd, .events = POLLIN },
		{ .fd = peer->events->fd, .events = POLLIN },
	};
	struct ibv_cq *cq;
	void *context;

	CHECK(!ibv_req_notify_cq(peer->conn->cq, 0), "ibv_req_notify_cq: %m");
	if (reap(peer))
		return;
	CHECK(poll(fds, 2, TICK_MS) >= 0, "poll: %m");
	while (!ibv_get_cq_event(peer->wakeups, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	reap(peer);
	if (!fds[1].revents)
		return;
	link_handle_events(peer);
	/* What came just before a disconnect */
	reap(peer);
}

void peer_step(struct peer *peer, uint64_t deadline, const char *what)
{
	CHECK(!peer->conn->lost, "connection lost (%s) while waiting for %s", peer->conn->lost,
	      what);
	CHECK(now_ms() <= deadline, "timed out waiting for %s", what);
	packet_ack(peer);
	if (!reap(peer))
		doze(peer);
	/* This may have been the wait's last step. */
	packet_ack(peer);
}

/* Keeps a link going while the process waits on another. */
void peer_attend(struct peer *peer)
{
	reap(peer);
	link_handle_events(peer);
	packet_ack(peer);
}

/* Gives the other side time to send what it must not. */
void peer_idle(struct peer *peer, unsigned int ms)
{
	uint64_t end = now_ms() + ms;

	peer_flush(peer);
	while (now_ms() < end)
		peer_step(peer, UINT64_MAX, "time to pass");
}
