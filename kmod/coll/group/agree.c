// SPDX-License-Identifier: GPL-2.0
/*
 * The agreement, in which the ranks check that they were given the same collective. It runs on
 * the first channel. Each message is an agreement header and then a payload: the data of a
 * piggybacked collective, or the count check of WEFT_OP_ALL_TO_ALL_V.
 */
#include <linux/highmem.h>

#include "coll/plan/count_check.h"
#include "coll/reduce/fpu.h"
#include "group.h"

static struct weft_iov weft_payload(struct weft_region *scratch, u32 offset, u32 len)
{
	return weft_region_part(scratch, WEFT_AGREE_HDR_SIZE + offset, len);
}

static void weft_payload_clear(struct weft_region *scratch, u32 len)
{
	u32 end = WEFT_AGREE_HDR_SIZE + len;

	for (u32 at = 0; at < end; at += PAGE_SIZE)
		memzero_page(scratch->pages[PFN_DOWN(at)], 0, min_t(u32, end - at, PAGE_SIZE));
}

/* Fill in the count check if @fill, or else verify it. Both need a contiguous copy. */
static int weft_agree_counts(struct weft_engine *engine, bool fill, struct weft_status *status)
{
	u32 len = engine->piggyback.len, sender, receiver;
	struct weft_region *accum = engine->channels->accum;
	u64 *sums = kvzalloc(len, GFP_KERNEL_ACCOUNT);

	if (!sums)
		return weft_fail(status, WEFT_R_NO_MEMORY);
	if (fill)
		weft_count_check_fill(sums, &engine->plan);
	weft_region_copy(accum, WEFT_AGREE_HDR_SIZE, sums, len, fill);
	if (!fill && !weft_count_check_verify(sums, engine->plan.layout->size, &sender, &receiver))
		weft_fail(status, WEFT_R_COUNTS, sender, receiver);
	kvfree(sums);
	return status->error;
}

/* The reducer between a buffer and the payload: a copy, unless the payload holds wide sums. */
static struct weft_reducer weft_payload_reducer(const struct weft_engine *engine,
						struct weft_weights weights)
{
	struct weft_reducer reducer = { engine->reducer.ctx };

	if (engine->plan.widen) {
		reducer = engine->reducer;
		reducer.weights = weights;
	}
	return reducer;
}

int weft_agree_begin(struct weft_engine *engine, struct weft_status *status)
{
	const struct weft_reducer load =
		weft_payload_reducer(engine, weft_piggyback_load(&engine->plan));
	struct weft_region *accum = engine->channels->accum;
	const struct weft_piggyback *piggyback = &engine->piggyback;
	struct weft_agree_hdr hdr;

	if (piggyback->load_len < piggyback->len)
		weft_payload_clear(accum, piggyback->len);
	weft_agree_hdr_init(&hdr, &engine->signature, engine->plan.rank);
	weft_region_copy(accum, 0, &hdr, sizeof(hdr), true);

	if (engine->plan.sends)
		return weft_agree_counts(engine, true, status);
	if (!piggyback->load_len)
		return 0;
	return weft_reduce(&load, (struct weft_iov[]){
		weft_payload(accum, piggyback->load_at, piggyback->load_len),
		weft_iov_part(engine->coll->in, 0, piggyback->load_len >> engine->plan.widen),
	}, status);
}

/* Data that is not reduced is zero on all ranks but its sender, so a bitwise OR merges it. */
static struct weft_reducer weft_agree_reducer(const struct weft_engine *engine)
{
	struct weft_reducer reducer = engine->reducer;

	reducer.weights = engine->channels->step.reduce.weights;
	if (engine->plan.sends) {
		reducer.combine = weft_kernels.combine[WEFT_U64][WEFT_SUM];
		reducer.width = sizeof(u64);
	} else if (!engine->signature.reduction) {
		reducer.combine = weft_kernels.combine[WEFT_U8][WEFT_OR];
		reducer.width = 1;
	}
	return reducer;
}

/*
 * Merge a received message into the accumulator. If the ranks disagree, their messages may
 * differ in length, and only the agreement header counts.
 */
int weft_agree_merge(struct weft_engine *engine, struct weft_status *status)
{
	const struct weft_reducer reducer = weft_agree_reducer(engine);
	const struct weft_channel *channel = engine->channels;
	bool ours_first = channel->step.reduce.left.id == WEFT_ACCUM;
	struct weft_agree_hdr hdr, other;
	u32 len = engine->piggyback.len, got = channel->receive.moved;
	bool agreed;

	weft_region_copy(channel->accum, 0, &hdr, sizeof(hdr), false);
	if (channel->step.reduce.len) {
		weft_region_copy(channel->recvbuf, 0, &other, sizeof(other), false);
		weft_agree_hdr_merge(&hdr, &other);
		weft_region_copy(channel->accum, 0, &hdr, sizeof(hdr), true);
	}
	agreed = weft_agree_hdr_unanimous(&hdr, &engine->signature);
	if (got < WEFT_AGREE_HDR_SIZE || (agreed && got != WEFT_AGREE_HDR_SIZE + len))
		return weft_fail(status, WEFT_R_RANK_FAILED, channel->receive.peer,
				 WEFT_R_PROTOCOL);
	if (!agreed || !channel->step.reduce.len)
		return 0;
	return weft_reduce(&reducer, (struct weft_iov[]){
		weft_payload(channel->accum, 0, len),
		weft_payload(ours_first ? channel->accum : channel->recvbuf, 0, len),
		weft_payload(ours_first ? channel->recvbuf : channel->accum, 0, len),
	}, status);
}

/*
 * Store the payload in "out". Each rank has reduced for itself, perhaps on another kind of CPU,
 * so NaNs are made canonical.
 */
static int weft_agree_store(struct weft_engine *engine, struct weft_status *status)
{
	const struct weft_plan *plan = &engine->plan;
	const struct weft_reducer store = weft_payload_reducer(engine, weft_piggyback_store(plan));
	struct weft_reducer finish = { engine->reducer.ctx, .width = engine->reducer.width };
	const struct weft_piggyback *piggyback = &engine->piggyback;
	u32 len = piggyback->store_len >> plan->widen;
	struct weft_iov part;
	int err = 0;

	/* A wide sum is not of the element's type, and its division makes the NaNs canonical. */
	if (engine->signature.reduction && !plan->widen)
		finish.finish = weft_kernels.finish[engine->signature.type];
	for (u32 i = 0; !err && i < piggyback->parts; i++) {
		part = weft_payload(engine->channels->accum,
				    piggyback->store_at + i * piggyback->stride,
				    piggyback->store_len);
		if (finish.finish)
			err = weft_reduce(&finish, (struct weft_iov[]){ part, part }, status);
		err = err ?: weft_reduce(&store, (struct weft_iov[]){
			weft_iov_part(engine->coll->out, i * len, len), part,
		}, status);
	}
	return err;
}

/* Returns WEFT_RUNNABLE if all ranks agree and the data has yet to be transferred. */
enum weft_engine_state weft_agree_end(struct weft_engine *engine, struct weft_status *status)
{
	struct weft_agree_hdr hdr;
	u64 detail[3] = {};
	u16 reason;

	weft_region_copy(engine->channels->accum, 0, &hdr, sizeof(hdr), false);
	if (!weft_agree_hdr_unanimous(&hdr, &engine->signature)) {
		reason = weft_agree_hdr_verdict(&hdr, detail);
		weft_status_set(status, reason, detail);
		return reason == WEFT_R_PROTOCOL ? WEFT_FAILED : WEFT_FINISHED;
	}
	if (engine->plan.sends && weft_agree_counts(engine, false, status))
		return status->reason == WEFT_R_COUNTS ? WEFT_FINISHED : WEFT_FAILED;
	if (!engine->piggybacks)
		return WEFT_RUNNABLE;
	return weft_agree_store(engine, status) ? WEFT_FAILED : WEFT_FINISHED;
}
