// SPDX-License-Identifier: GPL-2.0
/* urgent.c on libibverbs, connected by librdmacm. */
#include <err.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

#include "urgent.h"

#define RESOLVE_TIMEOUT_MS 5000
/* 1.07 s. The default, 67 ms, sets off retransmit storms under emulation. */
#define ACK_TIMEOUT 18
#define RETRY_FOREVER 7
/* Only one send in so many has a completion, which saves the others a wake-up. */
#define SIGNAL_EVERY 32
#define QUEUE_DEPTH (2 * MAX_DEPTH)

static const char *const ports[ROLES] = { "19535", "19536" };

static const struct side *self;
static struct rdma_cm_id *listener, *ids[MAX_QUEUE_PAIRS];
static struct ibv_comp_channel *channel;
static struct ibv_cq *cq;
static struct ibv_mr *mr;

/* The server's memory, which it names when it accepts */
static struct {
	uint64_t addr;
	uint32_t rkey;
} target;

static void check(bool ok, const char *what)
{
	if (!ok)
		err(EXIT_FAILURE, "%s", what);
}

/* For the verbs that return their errno */
static void check_result(int result, const char *what)
{
	if (result)
		errx(EXIT_FAILURE, "%s: %s", what, strerror(abs(result)));
}

static struct sockaddr_in resolve(const struct side *side)
{
	const struct addrinfo hints = { .ai_family = AF_INET, .ai_flags = AI_PASSIVE };
	struct sockaddr_in address;
	struct addrinfo *found;
	int error = getaddrinfo(side->host, ports[side->role], &hints, &found);

	if (error)
		errx(EXIT_FAILURE, "getaddrinfo: %s", gai_strerror(error));
	memcpy(&address, found->ai_addr, sizeof(address));
	freeaddrinfo(found);
	return address;
}

/* Without an event channel, each call on it waits for its own event. */
static struct rdma_cm_id *create_id(void)
{
	struct rdma_cm_id *id;

	check(!rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP), "rdma_create_id");
	return id;
}

static void open_device(struct ibv_context *device)
{
	struct ibv_pd *pd = ibv_alloc_pd(device);

	check(pd, "ibv_alloc_pd");
	mr = ibv_reg_mr(pd, self->memory, WRITE_SIZE,
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	check(mr, "ibv_reg_mr");
	channel = ibv_create_comp_channel(device);
	check(channel, "ibv_create_comp_channel");
	cq = ibv_create_cq(device, QUEUE_DEPTH, NULL, channel, 0);
	check(cq, "ibv_create_cq");
	if (!self->polls)
		check_result(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
}

static void create_queue_pair(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC,
					 .cap = { QUEUE_DEPTH, 2, 1, 1, 0 } };
	uint8_t timeout = ACK_TIMEOUT;

	if (!cq)
		open_device(id->verbs);
	attr.send_cq = cq;
	attr.recv_cq = cq;
	check(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout,
			       sizeof(timeout)),
	      "setting the ACK timeout");
	check(!rdma_create_qp(id, mr->pd, &attr), "rdma_create_qp");
}

void transport_listen(const struct side *side)
{
	struct sockaddr_in address = resolve(side);

	listener = create_id();
	check(!rdma_bind_addr(listener, (struct sockaddr *)&address), "rdma_bind_addr");
	check(!rdma_listen(listener, MAX_QUEUE_PAIRS), "rdma_listen");
}

void transport_accept(const struct side *side)
{
	struct rdma_conn_param param = {
		.private_data = &target,
		.private_data_len = sizeof(target),
		.rnr_retry_count = RETRY_FOREVER,
	};

	self = side;
	for (unsigned int i = 0; i < side->queue_pairs; i++) {
		check(!rdma_get_request(listener, &ids[i]), "rdma_get_request");
		create_queue_pair(ids[i]);
		target.addr = (uintptr_t)side->memory;
		target.rkey = mr->rkey;
		check(!rdma_accept(ids[i], &param), "rdma_accept");
	}
}

void transport_connect(const struct side *side)
{
	struct rdma_conn_param param = { .retry_count = RETRY_FOREVER,
					 .rnr_retry_count = RETRY_FOREVER };
	struct sockaddr_in address = resolve(side);

	self = side;
	for (unsigned int i = 0; i < side->queue_pairs; i++) {
		struct rdma_cm_id *id = ids[i] = create_id();

		check(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, RESOLVE_TIMEOUT_MS),
		      "rdma_resolve_addr");
		check(!rdma_resolve_route(id, RESOLVE_TIMEOUT_MS), "rdma_resolve_route");
		create_queue_pair(id);
		check(!rdma_connect(id, &param), "rdma_connect");
		if (id->event->param.conn.private_data_len < sizeof(target))
			errx(EXIT_FAILURE, "the server did not name its memory");
		memcpy(&target, id->event->param.conn.private_data, sizeof(target));
	}
}

static struct ibv_sge part(size_t offset, size_t len)
{
	return (struct ibv_sge){ (uintptr_t)self->memory + offset, len, mr->lkey };
}

void transport_post_recv(unsigned int slot)
{
	struct ibv_sge sge = part(slot * PING_SIZE, PING_SIZE);
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	check_result(ibv_post_recv(ids[0]->qp, &wr, &bad), "ibv_post_recv");
}

static void post(const struct ibv_send_wr *wr, struct ibv_sge sge)
{
	struct ibv_send_wr *bad, whole = *wr;

	whole.sg_list = &sge;
	whole.num_sge = !!sge.length;
	check_result(ibv_post_send(ids[wr->wr_id % self->queue_pairs]->qp, &whole, &bad),
		     "ibv_post_send");
}

void transport_post_send(unsigned int slot, size_t len)
{
	static unsigned int count;
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_SEND,
		.send_flags = ++count % SIGNAL_EVERY ? 0 : IBV_SEND_SIGNALED,
	};

	post(&wr, part(slot * PING_SIZE, len));
}

void transport_post_write(unsigned int id)
{
	struct ibv_send_wr wr = {
		.wr_id = id,
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { target.addr, target.rkey },
	};

	post(&wr, part(0, WRITE_SIZE));
}

/* The queue is armed whenever it is polled, so no completion is slept through. */
static void sleep_on_queue(void)
{
	struct ibv_cq *woken;
	void *context;

	check(!ibv_get_cq_event(channel, &woken, &context), "ibv_get_cq_event");
	ibv_ack_cq_events(cq, 1);
	check_result(ibv_req_notify_cq(cq, 0), "ibv_req_notify_cq");
}

static struct ibv_wc await(enum ibv_wc_opcode opcode)
{
	struct ibv_wc wc;

	for (;;) {
		int count = ibv_poll_cq(cq, 1, &wc);

		check(count >= 0, "ibv_poll_cq");
		if (count && wc.status)
			errx(EXIT_FAILURE, "a request failed: %s", ibv_wc_status_str(wc.status));
		if (count && wc.opcode == opcode)
			return wc;
		if (!count && !self->polls)
			sleep_on_queue();
	}
}

size_t transport_await_recv(void)
{
	return await(IBV_WC_RECV).byte_len;
}

unsigned int transport_await_write(void)
{
	return await(IBV_WC_RDMA_WRITE).wr_id;
}

/* The next event is the disconnect. */
void transport_await_end(void)
{
	struct rdma_cm_event *event;

	check(!rdma_get_cm_event(ids[0]->channel, &event), "rdma_get_cm_event");
}
