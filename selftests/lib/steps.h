/* SPDX-License-Identifier: GPL-2.0 */
/* Steps that tests on several topics share. Any surprise ends the test. */
#ifndef SELFTESTS_STEPS_H
#define SELFTESTS_STEPS_H

#include "client.h"

/* Goes by rendezvous in more than one piece, and is more than a stream's window */
#define LONG_LEN (300 * KIB)
#define EXACT UINT64_MAX

/* Fresh memory that holds a pattern */
struct weft_buf patterned(size_t len, uint64_t seed);
/* Part of an area, as a plain pointer or in its region */
struct weft_buf area_part(const struct area *area, size_t offset, size_t len, bool pointer);
/* The next message, or the next bytes of the stream, are that pattern. */
void expect_message(weft_handle endpoint, size_t len, uint64_t seed);
void expect_stream(weft_handle endpoint, size_t len, uint64_t seed);

/* Put canaries in and around a buffer; it holds the pattern, and those around it live. */
void paint(uint8_t *at, size_t len);
bool has_landed(const uint8_t *at, size_t len, uint64_t seed);

/* Grant the whole area under a name, and find a name over an endpoint. */
void publish(struct area *area, const char *name, unsigned int rights);
weft_handle look_up(weft_handle endpoint, const char *name);

struct ends {
	weft_handle dialled, accepted;
};

/* Connect the context to itself, by way of @host. */
struct ends connect_self(const char *host);
/* The endpoint's &enum weft_path */
unsigned int path_of(weft_handle endpoint);

/* Both nodes: a new group of the two */
struct weft_group *join_pair(void);

/* Both nodes. Frames keep their order, so all that was sent before has arrived. */
void flush_link(void);

/* From here on, contexts reach those of other users that have done the same. */
void admit_other_users(void);
/* Go on as an ordinary user, with a new context. */
void become_user(size_t memlock);
/* Go on with a new context, which alone is charged to a new cgroup. */
void reopen_in_cgroup(void);
long cgroup_bytes(void);
/* Lower its limit to what it has and cannot give up; and lift the limit. */
void fill_cgroup(void);
void free_cgroup(void);

/*
 * Both nodes. On node 0 a child runs @owner, which raises SIGSTOP once. Node 1
 * runs @peer while it is stopped. Both have ep, and neither the side channel.
 */
void while_stopped(void (*owner)(void), void (*peer)(void));

#endif
