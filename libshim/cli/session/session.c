// SPDX-License-Identifier: MIT
/* Starting a session, and ending it so that both sides know why. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "session/session.h"

void session_open(struct session *session)
{
	char why[WEFT_ERROR_SIZE];

	*session = (struct session){};
	if (weft_open_why(&session->ctx, NULL, why, sizeof(why)))
		die("%s", why);
	session_check(session, buffer_try_alloc(session, &session->inbox, sizeof(struct message)));
}

/* Short messages already sent are still delivered. */
void session_end(struct session *session)
{
	weft_exit(session->ctx);
}

/* Give up, and tell the peer why if it can still hear. */
void session_fail(struct session *session, const char *format, ...)
{
	char text[4 * WEFT_ERROR_SIZE] = "";
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (session->endpoint)
		message_tell(session, session->endpoint, MSG_ERROR, text, WEFT_ERROR_SIZE);
	die("%s", text);
}

/* A peer that gives up leaves a MSG_ERROR behind, which these failures would hide. */
static bool may_hide_peer_error(enum weft_reason reason)
{
	return reason == WEFT_R_PEER_CLOSED || reason == WEFT_R_PEER_EXITED ||
	       reason == WEFT_R_PEER_CANCELLED || reason == WEFT_R_TOO_SMALL;
}

/* A request failed with @status or, without one, the last library call did. */
void session_broken(struct session *session, const struct weft_status *status)
{
	char text[WEFT_ERROR_SIZE];
	uint64_t len;

	if (status) {
		weft_strerror(status, text, sizeof(text));
	} else {
		status = weft_last_status(session->ctx);
		snprintf(text, sizeof(text), "%s", weft_error(session->ctx));
	}
	if (may_hide_peer_error(status->reason)) {
		weft_set_timeout(session->ctx, BRIEF_WAIT_MS);
		if (!message_try_recv(session, &len) &&
		    len == sizeof(struct message_header) + WEFT_ERROR_SIZE)
			message_open(session, session->inbox.data, len);
	}
	session_fail(session, "%s", text);
}

struct weft_sqe *session_sqe(struct session *session, uint64_t user_data)
{
	struct weft_sqe *sqe;

	while (!(sqe = weft_get_sqe(session->ctx)))
		session_check(session, weft_submit(session->ctx));
	sqe->user_data = user_data;
	return sqe;
}
