// SPDX-License-Identifier: GPL-2.0
/*
 * The peer of the connect row: what a new connection costs on librdmacm when the
 * device is open and the protection domain and completion queue exist already.
 *
 *	cm_connect COUNT	serve, printing "listening" once it is
 *	cm_connect COUNT HOST	connect, and print the median in microseconds
 *
 * Connections stay open to the end, so that no teardown falls into a sample.
 */
#include <err.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define PORT "19534"
#define RESOLVE_TIMEOUT_MS 5000
#define MAX_COUNT 4096

static struct rdma_event_channel *channel;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static struct rdma_cm_id *create_id(void)
{
	struct rdma_cm_id *id;

	if (rdma_create_id(channel, &id, NULL, RDMA_PS_TCP))
		err(EXIT_FAILURE, "rdma_create_id");
	return id;
}

static void create_queue_pair(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1, 0 } };

	if (!pd) {
		pd = ibv_alloc_pd(id->verbs);
		cq = ibv_create_cq(id->verbs, 16, NULL, NULL, 0);
	}
	attr.send_cq = cq;
	attr.recv_cq = cq;
	if (!pd || !cq || rdma_create_qp(id, pd, &attr))
		err(EXIT_FAILURE, "creating a queue pair");
}

static void hang_up(struct rdma_cm_id *id)
{
	rdma_disconnect(id);
	rdma_destroy_qp(id);
	rdma_destroy_id(id);
}

static enum rdma_cm_event_type next_event(struct rdma_cm_id **id)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(channel, &event))
		err(EXIT_FAILURE, "rdma_get_cm_event");
	type = event->event;
	*id = event->id;
	rdma_ack_cm_event(event);
	return type;
}

/* Waits for the event that ends the call which returned @result. */
static void await(int result, enum rdma_cm_event_type wanted)
{
	enum rdma_cm_event_type type;
	struct rdma_cm_id *id;

	if (result)
		err(EXIT_FAILURE, "asking for %s", rdma_event_str(wanted));
	type = next_event(&id);
	if (type != wanted)
		errx(EXIT_FAILURE, "expected %s, got %s", rdma_event_str(wanted),
		     rdma_event_str(type));
}

static void serve(struct sockaddr *address, long count)
{
	struct rdma_cm_id *id = create_id();

	if (rdma_bind_addr(id, address) || rdma_listen(id, 8))
		err(EXIT_FAILURE, "listening");
	puts("listening");
	fflush(stdout);
	while (count) {
		enum rdma_cm_event_type type = next_event(&id);

		if (type == RDMA_CM_EVENT_CONNECT_REQUEST) {
			create_queue_pair(id);
			if (rdma_accept(id, NULL))
				err(EXIT_FAILURE, "rdma_accept");
		} else if (type == RDMA_CM_EVENT_DISCONNECTED) {
			hang_up(id);
			count--;
		} else if (type != RDMA_CM_EVENT_ESTABLISHED) {
			errx(EXIT_FAILURE, "unexpected %s", rdma_event_str(type));
		}
	}
}

static struct rdma_cm_id *dial(struct sockaddr *address)
{
	struct rdma_cm_id *id = create_id();

	await(rdma_resolve_addr(id, NULL, address, RESOLVE_TIMEOUT_MS),
	      RDMA_CM_EVENT_ADDR_RESOLVED);
	await(rdma_resolve_route(id, RESOLVE_TIMEOUT_MS), RDMA_CM_EVENT_ROUTE_RESOLVED);
	create_queue_pair(id);
	await(rdma_connect(id, NULL), RDMA_CM_EVENT_ESTABLISHED);
	return id;
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* The first connection opens the device, and does not count. */
static void measure(struct sockaddr *address, long count)
{
	static struct rdma_cm_id *ids[MAX_COUNT];
	static double samples[MAX_COUNT];

	for (long i = 0; i < count; i++) {
		double start = now_us();

		ids[i] = dial(address);
		samples[i] = now_us() - start;
	}
	qsort(samples + 1, count - 1, sizeof(*samples), compare);
	printf("%.1f\n", samples[1 + (count - 1) / 2]);
	for (long i = 0; i < count; i++) {
		await(rdma_disconnect(ids[i]), RDMA_CM_EVENT_DISCONNECTED);
		rdma_destroy_qp(ids[i]);
		rdma_destroy_id(ids[i]);
	}
}

int main(int argc, char **argv)
{
	const struct addrinfo hints = { .ai_family = AF_INET, .ai_flags = AI_PASSIVE };
	long count = argc == 2 || argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	struct addrinfo *address;
	int error;

	if (count < 2 || count > MAX_COUNT)
		errx(2, "usage: cm_connect COUNT [HOST], with COUNT from 2 to %d", MAX_COUNT);
	error = getaddrinfo(argv[2], PORT, &hints, &address);
	if (error)
		errx(EXIT_FAILURE, "getaddrinfo: %s", gai_strerror(error));
	channel = rdma_create_event_channel();
	if (!channel)
		err(EXIT_FAILURE, "rdma_create_event_channel");
	if (argv[2])
		measure(address->ai_addr, count);
	else
		serve(address->ai_addr, count);
	freeaddrinfo(address);
	return 0;
}
