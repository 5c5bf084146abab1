/* SPDX-License-Identifier: MIT */
/*
 * A session between two weft tools, on one endpoint. Control messages have tag zero, a
 * header and a body of fixed size. Integers are little-endian.
 *
 * These functions end the program when they fail.
 */
#ifndef WEFT_CLI_SESSION_H
#define WEFT_CLI_SESSION_H

#include <endian.h>

#include "common/cli.h"

#define SESSION_MAGIC 0x6c746677 /* "wftl" */
#define SESSION_VERSION 2

#define TAG_DATA 1

/* For a message to or from a peer that is not worth a longer wait */
#define BRIEF_WAIT_MS 2000

enum message_type {
	MSG_ERROR = 1, /* why the sender gives up, in WEFT_ERROR_SIZE bytes; nothing follows */
	MSG_FILE_OFFER = 2,
	MSG_FILE_ACCEPT = 3,
	MSG_FILE_END = 4,
	MSG_FILE_STORED = 5,
	MSG_BENCH_START = 6,
	MSG_BENCH_READY = 7,
	MSG_BENCH_COUNT = 8,
	MSG_BENCH_QUIT = 9,
	MSG_FILE_GREETING = 10,
	MSG_BENCH_GREETING = 11,
	MSG_TURN = 12,
};

struct message_header {
	__le32 magic;
	__le16 version;
	__le16 type;
};

struct message {
	struct message_header header;
	uint8_t body[504];
};

struct buffer {
	uint8_t *data;
	size_t size;
	weft_handle region; /* zero for plain memory */
};

struct session {
	struct weft *ctx;
	weft_handle endpoint;
	struct buffer inbox; /* pinned first, so that the data buffers cannot crowd it out */
};

/* session.c */
void session_open(struct session *session);
void session_end(struct session *session);
noreturn PRINTF(2, 3) void session_fail(struct session *session, const char *format, ...);
noreturn void session_broken(struct session *session, const struct weft_status *status);
struct weft_sqe *session_sqe(struct session *session, uint64_t user_data);

/* Check what a library call returned, and pass on its count. */
static inline int session_check(struct session *session, int result)
{
	if (result < 0)
		session_broken(session, NULL);
	return result;
}

static inline void session_check_cqe(struct session *session, const struct weft_cqe *cqe)
{
	if (cqe->status.error)
		session_broken(session, &cqe->status);
}

/* message.c */
int message_try_send(struct session *session, enum message_type type, const void *body,
		     size_t size);
int message_tell(struct session *session, weft_handle endpoint, enum message_type type,
		 const void *body, size_t size);
int message_try_recv(struct session *session, uint64_t *len);
void message_send(struct session *session, enum message_type type, const void *body, size_t size);
void message_recv(struct session *session, enum message_type type, void *body, size_t size);
enum message_type message_open(struct session *session, const void *data, uint64_t len);
void message_parse(struct session *session, const void *data, uint64_t len, enum message_type type,
		   void *body, size_t size);

/* buffer.c */
void buffer_alloc_plain(struct session *session, struct buffer *buffer, size_t size);
int buffer_try_alloc(struct session *session, struct buffer *buffer, size_t size);
void buffer_free(struct session *session, struct buffer *buffer);

#endif /* WEFT_CLI_SESSION_H */
