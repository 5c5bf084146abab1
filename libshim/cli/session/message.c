// SPDX-License-Identifier: MIT
/* Control messages. Nothing in one that arrives is trusted. */
#include <string.h>

#include "session/session.h"

static int send_to(struct weft *ctx, weft_handle endpoint, enum message_type type, const void *body,
		   size_t size)
{
	struct message message = {
		.header.magic = htole32(SESSION_MAGIC),
		.header.version = htole16(SESSION_VERSION),
		.header.type = htole16(type),
	};

	if (size)
		memcpy(message.body, body, size);
	return weft_send(ctx, endpoint, weft_ptr(&message, sizeof(message.header) + size));
}

int message_try_send(struct session *session, enum message_type type, const void *body, size_t size)
{
	return send_to(session->ctx, session->endpoint, type, body, size);
}

/* Send to any endpoint, with a short timeout so that the peer cannot block us. */
int message_tell(struct session *session, weft_handle endpoint, enum message_type type,
		 const void *body, size_t size)
{
	int err;

	weft_set_timeout(session->ctx, BRIEF_WAIT_MS);
	err = send_to(session->ctx, endpoint, type, body, size);
	weft_set_timeout(session->ctx, WEFT_FOREVER);
	return err;
}

void message_send(struct session *session, enum message_type type, const void *body, size_t size)
{
	session_check(session, message_try_send(session, type, body, size));
}

/* Receive into the session's inbox. */
int message_try_recv(struct session *session, uint64_t *len)
{
	return weft_recv(session->ctx, session->endpoint,
			 weft_in(session->inbox.region, 0, session->inbox.size), len);
}

/* Check the header and return the type. The peer's MSG_ERROR ends the program. */
enum message_type message_open(struct session *session, const void *data, uint64_t len)
{
	const struct message *message = data;
	const struct message_header *header = &message->header;
	char text[WEFT_ERROR_SIZE] = "";

	if (len < sizeof(*header) || le32toh(header->magic) != SESSION_MAGIC)
		session_fail(session, "the peer is not the weft tool");
	if (le16toh(header->type) == MSG_ERROR && len == sizeof(*header) + sizeof(text)) {
		memcpy(text, message->body, sizeof(text) - 1);
		die("the peer failed: %s", text);
	}
	if (le16toh(header->version) != SESSION_VERSION)
		session_fail(session, "the tools speak versions %d and %u (run the same on both)",
			     SESSION_VERSION, le16toh(header->version));
	return le16toh(header->type);
}

void message_parse(struct session *session, const void *data, uint64_t len, enum message_type type,
		   void *body, size_t size)
{
	const struct message *message = data;
	enum message_type found = message_open(session, data, len);

	if (found != type || len != sizeof(message->header) + size)
		session_fail(session,
			     "unexpected message of type %u and %llu bytes "
			     "(send goes with recv, and bench with bench --listen)",
			     found, (unsigned long long)len);
	if (size)
		memcpy(body, message->body, size);
}

void message_recv(struct session *session, enum message_type type, void *body, size_t size)
{
	uint64_t len;

	session_check(session, message_try_recv(session, &len));
	message_parse(session, session->inbox.data, len, type, body, size);
}
