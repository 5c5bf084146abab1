// SPDX-License-Identifier: GPL-2.0
/* The peer's resources, and the loop that all its waits go through. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>

#include "peer.h"

#define CQ_ENTRIES (4 * LINK_CREDITS)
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

static void allocate(struct peer *peer)
{
	struct ibv_context *verbs = peer->device->verbs;
	/* iWARP places a READ's data as if it were a WRITE. */
	int access = IBV_ACCESS_LOCAL_WRITE | (peer->iwarp ? IBV_ACCESS_REMOTE_WRITE : 0);

	peer->pd = ibv_alloc_pd(verbs);
	peer->wakeups = ibv_create_comp_channel(verbs);
	peer->buffers = calloc(1, sizeof(*peer->buffers));
	CHECK(peer->pd && peer->wakeups && peer->buffers, "allocating: %m");
	never_block(peer->wakeups->fd);
	peer->cq = ibv_create_cq(verbs, CQ_ENTRIES, NULL, peer->wakeups, 0);
	CHECK(peer->cq, "ibv_create_cq: %m");
	peer->mr = ibv_reg_mr(peer->pd, peer->buffers, sizeof(*peer->buffers), access);
	CHECK(peer->mr, "ibv_reg_mr: %m");
}

static void prepare_greeting(struct peer *peer)
{
	struct ibv_port_attr port;

	CHECK(!ibv_query_port(peer->device->verbs, peer->device->port_num, &port),
	      "ibv_query_port: %m");
	peer->ours = (struct greeting){
		.magic = WIRE_MAGIC,
		.version = WIRE_VERSION,
		.lanes = 1,
		/* So long that no heartbeat can rescue a wait for something else */
		.timeout_ms = 8 * patience_ms(),
		.mtu = peer->iwarp ? 0 : 128 << port.active_mtu,
	};
	draw_random(&peer->ours.incarnation, sizeof(peer->ours.incarnation));
	draw_random(peer->ours.secret, sizeof(peer->ours.secret));
}

struct peer *peer_create(const char *local_ip)
{
	struct peer *peer = calloc(1, sizeof(*peer));

	CHECK(peer, "out of memory");
	find_device(peer, local_ip);
	allocate(peer);
	prepare_greeting(peer);
	peer->our_credits = LINK_CREDITS;
	peer->their_credits = LINK_CREDITS;
	peer->inbox_end = &peer->inbox;
	return peer;
}

/* Exposed memory, and the protection domain with it, lasts until the process ends. */
void peer_destroy(struct peer *peer)
{
	link_destroy(peer);
	ibv_dereg_mr(peer->mr);
	ibv_destroy_cq(peer->cq);
	ibv_destroy_comp_channel(peer->wakeups);
	rdma_destroy_id(peer->device);
	rdma_destroy_event_channel(peer->events);
	while (peer->inbox)
		peer_next(peer);
	free(peer->current);
	free(peer->buffers);
	free(peer);
}

void peer_end(struct peer *peer, const char *why)
{
	if (!peer->ended)
		peer->ended = why;
}

void peer_post(struct peer *peer, unsigned int lane, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	wr->send_flags = IBV_SEND_SIGNALED;
	if (ibv_post_send(peer->lanes[lane].id->qp, wr, &bad))
		peer_end(peer, "ibv_post_send failed");
}

static void complete(struct peer *peer, const struct ibv_wc *wc)
{
	enum work work = wc->wr_id >> 32;

	/* A flush follows a refusal or a disconnect, and their events say more. */
	if (wc->status == IBV_WC_WR_FLUSH_ERR)
		return;
	if (wc->status != IBV_WC_SUCCESS)
		peer_end(peer, ibv_wc_status_str(wc->status));
	else if (work == WORK_RECEIVE)
		packet_received(peer, (uint32_t)wc->wr_id, wc);
	else if (work == WORK_SEND)
		peer->sends_in_flight--;
	else
		peer->work_in_flight = false;
}

static bool reap(struct peer *peer)
{
	struct ibv_wc wc;
	bool any = false;

	while (ibv_poll_cq(peer->cq, 1, &wc) > 0) {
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

	CHECK(!ibv_req_notify_cq(peer->cq, 0), "ibv_req_notify_cq: %m");
	if (reap(peer))
		return;
	CHECK(poll(fds, 2, TICK_MS) >= 0, "poll: %m");
	while (!ibv_get_cq_event(peer->wakeups, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	reap(peer);
	if (fds[1].revents)
		link_handle_events(peer);
}

void peer_step(struct peer *peer, uint64_t deadline, const char *what)
{
	CHECK(!peer->ended, "link lost (%s) while waiting for %s", peer->ended, what);
	CHECK(now_ms() <= deadline, "timed out waiting for %s", what);
	packet_keep_alive(peer);
	if (!reap(peer))
		doze(peer);
}

/* Gives the other side time to send what it must not. */
void peer_idle(struct peer *peer, unsigned int ms)
{
	uint64_t end = now_ms() + ms;

	peer_flush(peer);
	while (now_ms() < end)
		peer_step(peer, UINT64_MAX, "time to pass");
}
