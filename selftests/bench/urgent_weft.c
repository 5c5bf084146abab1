// SPDX-License-Identifier: GPL-2.0
/* urgent.c on libweft: all is at its default, but for the priority of the ping-pong. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft.h>

#include "urgent.h"

#define RETRY_US 50000

static const char *const services[ROLES] = { "urgent-ping", "urgent-stream" };

static struct weft *ctx;
static weft_handle listener, endpoint, region, remote;
static enum weft_priority priority;
static unsigned int in_flight;

static void check(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", weft_error(ctx));
}

static void open_context(const struct side *side)
{
	char why[WEFT_ERROR_SIZE];

	if (side->polls || side->queue_pairs > 1)
		errx(2, "-p, -P and -q are only for libibverbs");
	if (weft_open_why(&ctx, NULL, why, sizeof(why)))
		errx(EXIT_FAILURE, "%s", why);
	check(weft_register(ctx, side->memory, WRITE_SIZE, WEFT_READ | WEFT_WRITE, &region));
	priority = side->role == ROLE_PING ? WEFT_PRIORITY_HIGH : WEFT_PRIORITY_DEFAULT;
}

void transport_listen(const struct side *side)
{
	open_context(side);
	check(weft_listen(ctx, services[side->role], &listener));
}

void transport_accept(const struct side *side)
{
	struct weft_token token;

	check(weft_accept(ctx, listener, &endpoint));
	if (side->role == ROLE_PING)
		return;
	check(weft_grant(ctx, region, 0, WRITE_SIZE, WEFT_WRITE, NULL, &token));
	check(weft_send(ctx, endpoint, weft_ptr(&token, sizeof(token))));
}

static bool server_is_late(void)
{
	enum weft_reason reason = weft_last_status(ctx)->reason;

	return reason == WEFT_R_NO_LISTENER || reason == WEFT_R_NO_SERVICE;
}

void transport_connect(const struct side *side)
{
	struct weft_token token;
	char address[512];
	int result;

	open_context(side);
	snprintf(address, sizeof(address), "%s:%s", side->host, services[side->role]);
	/* The program's alarm bounds this. */
	while ((result = weft_connect(ctx, address, &endpoint)) && server_is_late())
		usleep(RETRY_US);
	check(result);
	if (side->role == ROLE_PING)
		return;
	check(weft_recv(ctx, endpoint, weft_ptr(&token, sizeof(token)), NULL));
	check(weft_import(ctx, endpoint, &token, &remote, NULL));
}

static struct weft_sqe *next_sqe(uint64_t user_data)
{
	struct weft_sqe *sqe = weft_get_sqe(ctx);

	if (!sqe)
		errx(EXIT_FAILURE, "%s", weft_error(ctx));
	sqe->user_data = user_data;
	sqe->priority = priority;
	in_flight++;
	return sqe;
}

void transport_post_recv(unsigned int slot)
{
	weft_prep_recv(next_sqe(0), endpoint, weft_in(region, slot * PING_SIZE, PING_SIZE));
}

void transport_post_send(unsigned int slot, size_t len)
{
	weft_prep_send(next_sqe(0), endpoint, weft_in(region, slot * PING_SIZE, len));
}

void transport_post_write(unsigned int id)
{
	weft_prep_write(next_sqe(id), remote, 0, weft_in(region, 0, WRITE_SIZE));
}

static void await(struct weft_cqe *cqes, unsigned int count)
{
	char why[WEFT_ERROR_SIZE];
	int got = weft_wait(ctx, cqes, count, count, WEFT_FOREVER);

	check(got);
	if (got != (int)count)
		errx(EXIT_FAILURE, "a wait was interrupted");
	for (unsigned int i = 0; i < count; i++)
		if (cqes[i].status.error)
			errx(EXIT_FAILURE, "%s", weft_strerror(&cqes[i].status, why, sizeof(why)));
	in_flight -= count;
}

/* With the send, if there is one, in the same system call */
size_t transport_await_recv(void)
{
	struct weft_cqe cqes[2];

	await(cqes, in_flight);
	return cqes[cqes[0].opcode != WEFT_OP_RECV].len;
}

unsigned int transport_await_write(void)
{
	struct weft_cqe cqe;

	await(&cqe, 1);
	return cqe.user_data;
}

void transport_await_end(void)
{
	/* This submits the last send. The server reports its own failures. */
	weft_watch(ctx, endpoint);
}
