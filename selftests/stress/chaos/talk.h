/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A conversation between two ranks, in rounds that both work out from the seed.
 * In each, one is the host: it gives the cue, and the guest then reaches for it.
 */
#ifndef CHAOS_TALK_H
#define CHAOS_TALK_H

#include "lib/steps.h"
#include "dice.h"
#include "request.h"

#define MAX_PARCELS 4
/* In the tag of a message that steers the talk, and of no other */
#define NOTE (1ULL << 63)
/* Where an area has the word that the peer adds to */
#define COUNTER 0

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @each */
#define for_each_parcel(each, talk) \
	for (struct parcel *each = (talk)->parcels; each < (talk)->parcels + (talk)->count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Bytes that move, at the same offset in the areas of both sides. All else there is canaries. */
struct parcel {
	unsigned int index, priority;
	size_t offset, len;
	/* Names it among all of the talk, as a tag or an immediate */
	uint64_t label;
	uint32_t seed;

	/* On this side: whether its pattern must be here when the round ends, must not, or may */
	enum weft_outcome here;
	bool pointer;
	struct request request;
};

struct talk {
	/* The same on both sides */
	unsigned int id;
	unsigned int peer, number;
	weft_handle listener, dialled, accepted;
	struct area area;
	struct weft_address address;
	/* The sums of all fetch-adds, by this side and by the peer */
	uint64_t given, taken;

	/* Of this round. Once it is planned, the dice of the two sides go separate ways. */
	struct dice dice;
	unsigned int round, priority, count;
	bool hosting;
	weft_handle endpoint;
	size_t longest;
	struct parcel parcels[MAX_PARCELS];
};

/* What a round can be */
struct exchange {
	const char *name;
	enum {
		FROM_GUEST,
		FROM_HOST,
		NO_DATA
	} data;
	bool one_parcel;
	void (*guest)(struct talk *talk);
	void (*host)(struct talk *talk);
};

extern const struct exchange writes, reads, immediates, fetch_adds, revocation;
extern const struct exchange messages, stream, connection;
extern const struct exchange withdrawn_writes, withdrawn_reads, withdrawn_send;

/* All ranks, with a barrier between each two. The third makes the tasks. */
void talks_listen(void);
void talks_connect(void);
void talks_start(void);
/* All ranks, once no task is left on any: nothing came twice, or late. */
void talks_check(void);

/* A round's notes arrive in order. */
void tell(struct talk *talk, const void *data, size_t len);
void hear(struct talk *talk, void *data, size_t len);

void parcels_plan(struct talk *talk, unsigned int count);
void parcels_pack(struct talk *talk);
void parcel_check(const struct talk *talk, const struct parcel *parcel);
/* Check it, and put canaries in its place. */
void parcel_clear(const struct talk *talk, struct parcel *parcel);
struct weft_buf parcel_buf(const struct talk *talk, const struct parcel *parcel);
/* Put its request on the ring: a read, a write, or either end of a message or a stream. */
struct weft_sqe *parcel_issue(struct talk *talk, struct parcel *parcel, enum weft_opcode opcode);
/* Its request moves all of it. */
void parcel_moves(struct parcel *parcel);
/* Both of those, for all at once */
void parcels_move(struct talk *talk, enum weft_opcode opcode);

struct area parcels_area(void);
void parcels_check_area(const struct talk *talk);

#endif
