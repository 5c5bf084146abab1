/* SPDX-License-Identifier: MIT */
/* Runs a collective's plans on all ranks as the module would, and checks all that they do. */
#ifndef SIM_H
#define SIM_H

#include "coll/plan/agree_hdr.h"
#include "coll/plan/plan.h"

enum sim_placement {
	SIM_ONE_NODE,
	SIM_ONE_EACH,
	SIM_UNEVEN, /* and shuffled */
	SIM_PLACEMENTS,
};

enum sim_sharing {
	SIM_APART,
	SIM_IN_PLACE,
	SIM_MIXED, /* each rank tosses a coin */
	SIM_SHARINGS,
};

struct sim_job {
	u32 size;
	enum sim_placement placement;
	enum sim_sharing sharing;
	struct weft_signature call; /* unequal counts are drawn from zero to its count */
	u32 chunk; /* the WEFT_MAX_XFER that plan.c was compiled with */
	u64 seed;
	u64 schedule; /* changes only the order of events */
	bool dry; /* no data, so that any size is cheap */

	const struct weft_signature *odd_call; /* what odd_rank does instead; in dry jobs only */
	u32 odd_rank;
	bool miscounts; /* odd_rank expects one element too many from odd_sender */
	u32 odd_sender;
};

struct sim_result {
	char fault[400]; /* the rule that was broken, and the job; empty if none was */
	u16 reason; /* the verdict that all ranks reached */
	u64 detail[3];
	bool piggybacked;
	u32 agree_len;
	u64 bits; /* a digest of the order in which each result was combined */
};

#define ASSERT_SIM(job, result)                    \
	do {                                       \
		sim_run(job, result);              \
		ASSERT_STREQ("", (result)->fault); \
	} while (0)

void sim_run(const struct sim_job *job, struct sim_result *result);

/* A job of this kind, with a count of zero. The rest is drawn from @seed, which moves on. */
struct sim_job sim_draw(u32 size, enum sim_placement placement, u8 kind, u32 chunk, u64 *seed);
u8 sim_width(u8 type);

static inline u64 sim_mix(u64 x)
{
	x = (x ^ x >> 31) * 0xd1342543de82ef95ULL;
	x = (x ^ x >> 29) * 0xd1342543de82ef95ULL;
	return x ^ x >> 32;
}

static inline u64 sim_random(u64 *seed)
{
	return sim_mix(++*seed);
}

/* From zero up to, but without, @limit. */
static inline u32 sim_below(u64 *seed, u32 limit)
{
	return (sim_random(seed) >> 32) * limit >> 32;
}

#endif /* SIM_H */
