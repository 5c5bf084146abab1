// SPDX-License-Identifier: MIT
/* Waiting for a server to appear, and for a turn with it. */
#include <poll.h>
#include <unistd.h>

#include "session/turn.h"

#define FIRST_RETRY_US 10000
#define LAST_RETRY_US 320000

struct client {
	struct session *session;
	const char *host_service;
	enum message_type greeting;
	int input;
	uint64_t deadline;
	char why[WEFT_ERROR_SIZE]; /* the last try failed */
};

/* Whether the connect is worth another try */
static bool may_appear_later(const struct weft_status *status)
{
	switch (status->reason) {
	case WEFT_R_NO_LISTENER:
	case WEFT_R_NO_SERVICE:
	case WEFT_R_BACKLOG:
	case WEFT_R_UNREACHABLE:
	case WEFT_R_CONNECT_TIMEOUT:
	case WEFT_R_PEER_CLOSED:
	case WEFT_R_PEER_EXITED:
	case WEFT_R_OTHER_USER:
		return true;
	case WEFT_R_KEY_NEEDED:
	case WEFT_R_WRONG_KEY:
	case WEFT_R_KEY_UNPROVEN:
		/* Our own user's service may yet start beside the one that refused. */
		return status->detail[2] & WEFT_OWNER_OTHER;
	default:
		return false;
	}
}

/* The next blocking call ends at the deadline. */
static void limit_wait(struct client *client)
{
	uint64_t now = now_ns(), left = now < client->deadline ? client->deadline - now : 0;

	weft_set_timeout(client->session->ctx, left / NSEC_PER_MSEC + 1);
}

static bool try_connect(struct client *client)
{
	struct weft *ctx = client->session->ctx;
	const struct weft_status *status;

	limit_wait(client);
	if (!weft_connect(ctx, client->host_service, &client->session->endpoint))
		return true;
	status = weft_last_status(ctx);
	if (!may_appear_later(status))
		die("cannot connect to %s: %s", client->host_service, weft_error(ctx));
	/* The last try is cut short, and says less than the one before. */
	if (!client->why[0] || status->reason != WEFT_R_CONNECT_TIMEOUT)
		snprintf(client->why, sizeof(client->why), "%s", weft_error(ctx));
	return false;
}

static bool try_recv(struct client *client, enum message_type type)
{
	struct session *session = client->session;
	uint64_t len;

	limit_wait(client);
	if (message_try_recv(session, &len))
		return false;
	message_parse(session, session->inbox.data, len, type, NULL, 0);
	return true;
}

/* A client with no input yet would waste its turn. This wait does not count toward the timeout. */
static void await_input(struct client *client)
{
	struct pollfd input = { .fd = client->input, .events = POLLIN };
	uint64_t start = now_ns();

	if (client->input == NO_INPUT)
		return;
	poll(&input, 1, -1);
	client->deadline += now_ns() - start;
}

static bool try_claim(struct client *client)
{
	struct session *session = client->session;

	if (!try_recv(client, client->greeting))
		return false;
	await_input(client);
	limit_wait(client);
	return !weft_send_tag(session->ctx, session->endpoint, weft_ptr(NULL, 0), TAG_CLAIM, 0) &&
	       try_recv(client, MSG_TURN);
}

static const char *explain_lost_turn(struct session *session)
{
	switch (weft_last_status(session->ctx)->reason) {
	case WEFT_R_TOO_SMALL:
		session_fail(session, "the peer is not the weft tool");
	case WEFT_R_DEADLINE:
		return "the service is there, but does not answer";
	case WEFT_R_PEER_CLOSED:
		return "the service is busy with another client";
	default:
		return weft_error(session->ctx);
	}
}

static bool try_turn(struct client *client)
{
	struct session *session = client->session;
	weft_handle endpoint;

	if (!try_connect(client))
		return false;
	if (try_claim(client))
		return true;
	snprintf(client->why, sizeof(client->why), "%s", explain_lost_turn(session));
	endpoint = session->endpoint;
	session->endpoint = 0;
	session_check(session, weft_close(session->ctx, endpoint));
	return false;
}

/*
 * Connect an open session to a server with this @greeting, and return once it is our turn.
 * That is claimed only when @input is readable, and nothing is read from it.
 */
void turn_claim(struct session *session, const char *host_service, enum message_type greeting,
		int input, uint64_t timeout_ns)
{
	struct client client = {
		.session = session,
		.host_service = host_service,
		.greeting = greeting,
		.input = input,
	};
	unsigned int pause_us = FIRST_RETRY_US;

	/* A malformed address is not worth retrying. */
	session_check(session, weft_resolve(session->ctx, host_service, NULL));
	client.deadline = now_ns() + timeout_ns;
	while (!try_turn(&client)) {
		if (pause_us == FIRST_RETRY_US && isatty(STDERR_FILENO))
			print_line(stderr, "waiting for %s", host_service);
		usleep(pause_us);
		if (pause_us < LAST_RETRY_US)
			pause_us *= 2;
		if (now_ns() >= client.deadline)
			die("gave up on %s after %g s: %s", host_service,
			    (double)timeout_ns / NSEC_PER_SEC, client.why);
	}
	weft_set_timeout(session->ctx, WEFT_FOREVER);
}
