// SPDX-License-Identifier: GPL-2.0
/* What must hold for every reply and completion, whatever was asked. */
#include <inttypes.h>
#include <poll.h>

#include "fuzz.h"

#define KERNEL_START 0xffff800000000000
/* Above this lie small negative numbers. */
#define KERNEL_END 0xffffffffff000000
/* The module adds offsets and lengths to what it is given. */
#define NEAR (16 * MIB)
#define MAX_PLANTED 1024

static _Atomic uint64_t planted[MAX_PLANTED];
static atomic_uint nr_planted;

static uint64_t word_at(const void *data, size_t offset)
{
	uint64_t word;

	memcpy(&word, data + offset, sizeof(word));
	return word;
}

void plant(const void *data, size_t len)
{
	for (size_t at = 0; at + sizeof(uint64_t) <= len; at += sizeof(uint64_t)) {
		uint64_t word = word_at(data, at);

		if (word >= KERNEL_START - NEAR && word < KERNEL_END + NEAR / 2)
			planted[nr_planted++ % MAX_PLANTED] = word;
	}
}

static void check_word(const char *name, const char *what, uint64_t word)
{
	if (word < KERNEL_START || word >= KERNEL_END || scribbling || nr_planted > MAX_PLANTED)
		return;
	for (unsigned int i = 0; i < MAX_PLANTED; i++)
		if (word - planted[i] + NEAR < 2 * NEAR)
			return;
	FAIL("%s: %s is %#" PRIx64 ", which looks like a kernel address", name, what, word);
}

static void check_failure(const char *name, const struct weft_status *status)
{
	if (!status->reason || status->reason > WEFT_R_WC_LAST || !status->error ||
	    status->reserved)
		FAIL("%s failed with error %d, reason %u and reserved %u", name, status->error,
		     status->reason, status->reserved);
	check_status(name, status, status->reason, EITHER_EFFECT);

	/* These give a negative descriptor, or a multiple of any length. */
	if (status->reason == WEFT_R_EVENTFD || status->reason == WEFT_R_DMABUF ||
	    status->reason == WEFT_R_LENGTH)
		return;
	for (unsigned int i = 0; i < COUNT(status->detail); i++)
		check_word(name, "a detail", status->detail[i]);
}

void check_reply(const struct ioctl_row *row, const void *before, const void *after, int error)
{
	const struct weft_arg *given = before, *reply = after;
	const char *name = row->action.name;

	/* That has no room for a status. */
	if (given->size < sizeof(*given)) {
		if (error != -EINVAL)
			FAIL("%s with a size of %u gave %d", name, given->size, error);
		return;
	}
	if (error && error != reply->status.error)
		FAIL("%s gave %d, but its status says %d", name, error, reply->status.error);
	if (error)
		check_failure(name, &reply->status);
	for (size_t at = sizeof(*given); at < row->size; at += sizeof(uint64_t))
		if (word_at(after, at) != word_at(before, at) &&
		    (at < row->opaque_from || at >= row->opaque_to))
			check_word(name, "a word of output", word_at(after, at));
}

void check_completion(const struct weft_cqe *cqe)
{
	const char *name = cqe->opcode < nr_opcodes ? opcodes[cqe->opcode].action.name : "unknown";

	if (cqe->reserved0 || cqe->reserved || cqe->status.reserved ||
	    cqe->flags & ~(WEFT_CQE_TRUNCATED | WEFT_CQE_END))
		FAIL("%s completed with reserved fields %#x, %#llx and %#x, and flags %#x", name,
		     cqe->reserved0, cqe->reserved, cqe->status.reserved, cqe->flags);
	if (cqe->status.error)
		check_failure(name, &cqe->status);
	else
		check_status(name, &cqe->status, WEFT_OK, WEFT_DONE);

	check_word(name, "len", cqe->len);
	check_word(name, "tag", cqe->tag);
	check_word(name, "time", cqe->time);
	check_word(name, "extra", cqe->extra);
	/* An atomic gives whatever the program's memory held. */
	if (cqe->opcode < WEFT_OP_FETCH_ADD || cqe->opcode > WEFT_OP_CAS)
		check_word(name, "value", cqe->value);
}

static void await_completions(struct context *context)
{
	uint32_t accepted = context->raw.rings->sq_head;
	uint64_t end = now_ms() + patience_ms();

	for (reap(context); context->completions != accepted; reap(context)) {
		if (context->completions > accepted || now_ms() > end)
			FAIL("context %td accepted %u requests, and completed %u",
			     context - contexts, accepted, context->completions);
		poll(&(struct pollfd){ .fd = context->raw.fd, .events = POLLIN }, 1, 100);
	}
}

/* With no other step running. Ending a context cancels all that it has in flight. */
void check_all_completed(void)
{
	struct context *context;

	for (context = contexts; context < contexts + MAX_CONTEXTS; context++)
		if (context->ready && !context->closed &&
		    !control(context, WEFT_IOC_END, &ARG(weft_end_arg)))
			FAIL("context %td cannot be ended", context - contexts);
	for (context = contexts; context < contexts + MAX_CONTEXTS; context++)
		if (context->ready && !context->closed && !context->unmapped && !context->scribbled)
			await_completions(context);
}
