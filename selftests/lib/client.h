/* SPDX-License-Identifier: GPL-2.0 */
/* libweft as the tests use it: one context, and any surprise ends the test. */
#ifndef SELFTESTS_CLIENT_H
#define SELFTESTS_CLIENT_H

#include <weft.h>

#include "util.h"

#define SERVICE "selftest"
#define ALL_RIGHTS (WEFT_READ | WEFT_WRITE | WEFT_ATOMIC)
#define CANARY 0x5a
#define NOTHING weft_ptr(NULL, 0)
/* As an expected outcome: either of those that a failure can have */
#define EITHER_EFFECT (-1)

/* The context that all helpers use, and its endpoint to the other node */
extern struct weft *ctx;
extern weft_handle ep;

#define STRING_(x) #x
#define STRING(x) STRING_(x)
#define AT(what) __FILE__ ":" STRING(__LINE__) ": " what

/* A library call succeeds, or fails with no effect, this reason and its errno. */
#define OK(call) check_ok(AT(#call), call)
#define FAILS(call, reason) check_fails(AT(#call), call, reason, WEFT_NO_EFFECT)
#define FAILS_WITH(call, reason, outcome) check_fails(AT(#call), call, reason, outcome)

/* The same for the request @id. Both wait for it, and give its completion. */
#define SUCCEEDS(id) check_request(AT("request " #id), id, WEFT_OK, WEFT_DONE)
#define ENDS(id, reason, outcome) check_request(AT("request " #id), id, reason, outcome)
#define STATUS_IS(status, reason, outcome) check_status(AT(#status), status, reason, outcome)

/* The last failure's details begin so; its sentence contains this. */
#define DETAILS(...) DETAILS_OF(weft_last_status(ctx), __VA_ARGS__)
#define DETAILS_OF(status, ...)                                           \
	check_details(AT("details"), status, (uint64_t[]){ __VA_ARGS__ }, \
		      sizeof((uint64_t[]){ __VA_ARGS__ }))
#define CONTAINS(text, part) check_contains(AT(#text), text, part)
#define SAYS(part) CONTAINS(weft_error(ctx), part)

/* Put request @id on the ring with weft_prep_<op>(), and give its entry. */
#define QUEUE(id, op, ...)                           \
	({                                           \
		struct weft_sqe *sqe_ = next_sqe();  \
		weft_prep_##op(sqe_, ##__VA_ARGS__); \
		sqe_->user_data = (id);              \
		sqe_;                                \
	})
#define START(...)                    \
	do {                          \
		QUEUE(__VA_ARGS__);   \
		OK(weft_submit(ctx)); \
	} while (0)

int check_ok(const char *where, int result);
void check_fails(const char *where, int result, int reason, int outcome);
struct weft_cqe check_request(const char *where, uint64_t id, int reason, int outcome);
void check_status(const char *where, const struct weft_status *status, int reason, int outcome);
void check_details(const char *where, const struct weft_status *status, const uint64_t *details,
		   size_t size);
void check_contains(const char *where, const char *text, const char *part);

struct weft_sqe *next_sqe(void);
/* Wait for request @id, or for any, however it ends. */
struct weft_cqe finish(uint64_t id);
struct weft_cqe finish_any(void);
/* Whether a completion is unread */
bool stray_completion(void);

struct weft *new_context(void);
/* Close the context and open another. */
void renew_context(void);
#define REOPEN_WITH(...) reopen_with_options((struct weft_options){ __VA_ARGS__ })
void reopen_with_options(struct weft_options options);
struct weft_query_arg query(void);

/* "host:service" on the other node; it lasts until the next call */
const char *peer_service(const char *service);
/* The status carries the other side's address. */
bool names_peer(const struct weft_status *status);

/* Both nodes: a new endpoint between them, which @dialler asks for. */
weft_handle connect_from(int dialler);
weft_handle connect_pair(void);
/* Both nodes: a message crosses each way. */
void exchange(weft_handle endpoint, size_t len);
void still_works(void);

/* Fresh memory as a region. Sharing fills in the rest. */
struct area {
	uint8_t *data;
	size_t len;
	weft_handle region;
	weft_handle grant;
	weft_handle remote;
	struct weft_token token;
};

struct area new_area(size_t len);
struct weft_buf whole(const struct area *area);
/* One node offers part of an area, and the other takes it over the endpoint. */
void offer(struct area *area, size_t offset, size_t len, unsigned int rights);
weft_handle take(void);
/* Both nodes: offer a new area, and take the other's as its remote. */
struct area share(size_t len, unsigned int rights);
/* Both nodes: trade the area's token for the other's. */
struct weft_token peer_token(const struct area *area);

/*
 * Keep several reads or writes of @buf in flight until one fails, and give that
 * failure. Passes a barrier once the stream is under way.
 */
struct weft_status stream_until_failure(int opcode, weft_handle remote, struct weft_buf buf);

#endif
