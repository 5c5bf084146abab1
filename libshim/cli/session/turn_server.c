// SPDX-License-Identifier: MIT
/* Choosing the client to serve, and another in its place if it stalls. */
#include <errno.h>
#include <poll.h>
#include <string.h>

#include "session/turn.h"

#define RELISTEN_MS 1000

/* As user_data, above that of the caller's requests */
enum {
	REQUEST_ACCEPT = 0x10000,
	REQUEST_CLAIM,
	REQUEST_FIRST_MESSAGE,
};

static void post_accept(struct server *server)
{
	weft_prep_accept(session_sqe(server->session, REQUEST_ACCEPT), server->listener);
}

/* Other messages match nothing, and go when their endpoint is closed. */
static void post_claim(struct server *server)
{
	struct weft_sqe *sqe = session_sqe(server->session, REQUEST_CLAIM);

	weft_prep_recv_tag(sqe, WEFT_ANY, weft_ptr(NULL, 0), TAG_CLAIM, UINT64_MAX);
	sqe->flags = WEFT_SQE_TRUNCATE;
}

/* Returns false if the request has not completed in time. */
static bool wait_request(struct session *session, uint64_t user_data, struct weft_cqe *cqe,
			 int timeout_ms)
{
	int err = weft_wait_for(session->ctx, &user_data, cqe, 1, timeout_ms);

	if (err == -ETIMEDOUT)
		return false;
	session_check(session, err);
	return true;
}

static void hang_up(struct session *session, weft_handle *endpoint)
{
	weft_handle closing = *endpoint;

	*endpoint = 0;
	if (closing)
		session_check(session, weft_close(session->ctx, closing));
}

/* Until stop_listening(), one accept and one receive for a claim are always in flight. */
static int start_listening(struct server *server)
{
	int err = weft_listen(server->session->ctx, server->service, &server->listener);

	if (err)
		return err;
	post_accept(server);
	post_claim(server);
	return 0;
}

static void stop_listening(struct server *server)
{
	struct session *session = server->session;
	struct weft_cqe cqe;

	session_check(session, weft_submit(session->ctx));
	session_check(session, weft_close(session->ctx, server->listener));
	/* This fails if another claim has come meanwhile. Its client will try again. */
	weft_cancel(session->ctx, REQUEST_CLAIM);
	wait_request(session, REQUEST_CLAIM, &cqe, WEFT_FOREVER);
	wait_request(session, REQUEST_ACCEPT, &cqe, WEFT_FOREVER);
	if (!cqe.status.error)
		session_check(session, weft_close(session->ctx, cqe.value));
	for (unsigned int i = 0; i < MAX_GREETED; i++)
		hang_up(session, &server->greeted[i]);
}

static void greet(struct server *server, weft_handle client)
{
	if (message_tell(server->session, client, server->greeting, NULL, 0)) {
		hang_up(server->session, &client);
		return;
	}
	hang_up(server->session, &server->greeted[server->oldest]);
	server->greeted[server->oldest] = client;
	server->oldest = (server->oldest + 1) % MAX_GREETED;
}

/* Returns @client if it now has the turn, and zero if it has gone since its claim. */
static weft_handle give_turn(struct server *server, weft_handle client)
{
	for (unsigned int i = 0; i < MAX_GREETED; i++) {
		if (server->greeted[i] != client)
			continue;
		server->greeted[i] = 0;
		if (message_tell(server->session, client, MSG_TURN, NULL, 0))
			hang_up(server->session, &client);
		return client;
	}
	return 0;
}

/* Unlike weft_wait(), this leaves the completion on the ring for whoever it belongs to. */
static void await_completion(struct session *session)
{
	struct pollfd ring = { .fd = weft_fd(session->ctx), .events = POLLIN };

	session_check(session, weft_submit(session->ctx));
	while (poll(&ring, 1, -1) < 0)
		if (errno != EINTR)
			session_fail(session, "cannot wait for a client: %s", strerror(errno));
}

/* Returns the client that now has the turn, or zero once a request of the caller's completes. */
static weft_handle choose_client(struct server *server)
{
	struct session *session = server->session;
	weft_handle client = 0;
	struct weft_cqe cqe;

	while (!client) {
		await_completion(session);
		if (wait_request(session, REQUEST_CLAIM, &cqe, 0)) {
			post_claim(server);
			if (!cqe.status.error)
				client = give_turn(server, cqe.source);
		} else if (wait_request(session, REQUEST_ACCEPT, &cqe, 0)) {
			session_check_cqe(session, &cqe);
			post_accept(server);
			greet(server, cqe.value);
		} else {
			break;
		}
	}
	return client;
}

static void await_client(struct server *server)
{
	struct session *session = server->session;

	if (start_listening(server))
		die("cannot listen as %s: %s", server->service, weft_error(session->ctx));
	while (!session->endpoint)
		session->endpoint = choose_client(server);
	stop_listening(server);
}

static void replace_client(struct server *server, weft_handle next, unsigned int in_flight)
{
	struct session *session = server->session;
	char text[WEFT_ERROR_SIZE] = "";

	snprintf(text, sizeof(text), "nothing came for %g s, so the turn went to another client",
		 server->stall_ms / 1000.0);
	progress_clear();
	print_line(stderr, "weft: %s", text);
	message_tell(session, session->endpoint, MSG_ERROR, text, sizeof(text));
	hang_up(session, &session->endpoint);
	session->endpoint = next;
	session_check(session, weft_wait(session->ctx, NULL, in_flight, in_flight, WEFT_FOREVER));
}

/*
 * Wait for one of the caller's @in_flight requests, which are all on the session's endpoint.
 * Returns false if the client stalled and another has the turn. Those requests are then
 * gone, and the caller goes back to turn_begin().
 */
bool turn_wait(struct server *server, uint64_t user_data, unsigned int in_flight,
	       struct weft_cqe *cqe)
{
	int timeout_ms = server->stall_ms;
	weft_handle next;

	while (!wait_request(server->session, user_data, cqe, timeout_ms)) {
		timeout_ms = RELISTEN_MS;
		/* If another server has taken the name, the stalled client blocks nobody. */
		if (start_listening(server))
			continue;
		next = choose_client(server);
		stop_listening(server);
		if (next) {
			replace_client(server, next, in_flight);
			return false;
		}
	}
	return true;
}

/* Wait for the first message of a client with the turn. Returns its length in the inbox. */
uint64_t turn_begin(struct server *server)
{
	struct session *session = server->session;
	struct weft_cqe cqe;

	for (;;) {
		if (!session->endpoint)
			await_client(server);
		weft_prep_recv(session_sqe(session, REQUEST_FIRST_MESSAGE), session->endpoint,
			       weft_in(session->inbox.region, 0, session->inbox.size));
		if (!turn_wait(server, REQUEST_FIRST_MESSAGE, 1, &cqe))
			continue;
		if (!cqe.status.error)
			return cqe.len;
		/* The client gave up just as its turn came. */
		hang_up(session, &session->endpoint);
	}
}
