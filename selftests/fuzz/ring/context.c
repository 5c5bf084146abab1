// SPDX-License-Identifier: GPL-2.0
/* Opening contexts, and their ioctls. One that has ended gives its seat to a new one. */
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "fuzz.h"

#define LONGEST_WAIT (scaled(2, 10) * NSEC_PER_MSEC)

union page {
	struct weft_arg arg;
	struct weft_enter_arg enter;
	uint8_t bytes[PAGE];
};

struct context contexts[MAX_CONTEXTS];

static pthread_mutex_t seats_lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *seats[SEATS];
static unsigned int nr_contexts;

static void bound_wait(struct weft_enter_arg *enter)
{
	uint64_t latest = now_ns() + LONGEST_WAIT;

	if (enter->min_complete && (!enter->deadline || enter->deadline > latest))
		enter->deadline = latest;
}

static bool call(struct context *context, unsigned long command, void *arg, bool twisted)
{
	const struct ioctl_row *row = &ioctls[_IOC_NR(command)];
	struct tally *tally = &board->ioctls[_IOC_NR(command)];
	union page page = { .bytes = { 0 } };
	int error;

	memcpy(&page, arg, row->size);
	if (twisted)
		twist_arg(&page.arg);
	if (command == WEFT_IOC_ENTER)
		bound_wait(&page.enter);
	plant(&page, row->size);
	memcpy(arg, &page, row->size);

	error = ioctl(context->raw.fd, command, &page) ? -errno : 0;
	coverage_collect();
	if (error == -ENOTTY && context->closed)
		return false;
	check_reply(row, arg, &page, error);
	atomic_fetch_add(error ? &tally->failed : &tally->succeeded, 1);
	memcpy(arg, &page, row->size);
	return !error;
}

bool control(struct context *context, unsigned long command, void *arg)
{
	return call(context, command, arg, false);
}

bool control_twisted(struct context *context, unsigned long command, void *arg)
{
	return call(context, command, arg, true);
}

static struct weft_setup_arg any_setup(void)
{
	struct weft_setup_arg setup = ARG(weft_setup_arg, .sq_entries = 16);

	if (one_in(6)) {
		setup.sq_entries = ONE_OF(0, 1, 2, 5);
		setup.cq_entries = ONE_OF(0, 1, 4, 16);
	}
	if (one_in(6)) {
		setup.arg.flags |= WEFT_SETUP_POLL;
		setup.poll_idle_us = ONE_OF(1, 100, 2000);
	}
	if (running->over_device && !one_in(6))
		setup.arg.flags |= WEFT_SETUP_NO_LOCAL;
	if (one_in(8))
		setup.arg.flags |= WEFT_SETUP_ANYONE;
	if (one_in(8))
		snprintf(setup.device, sizeof(setup.device), "%s", rdma_device());
	setup.max_message = one_in(16) ? any_length() : 0;
	setup.service_class = below(WEFT_CLASS_REAL_TIME + 1);
	return setup;
}

static void open_context(struct context *context, bool twisted)
{
	struct raw *raw = &context->raw;
	void *map;

	raw->fd = open_device();
	if (one_in(16))
		control(context, WEFT_IOC_ENTER, &ARG(weft_enter_arg));
	raw->setup = any_setup();
	if (!call(context, WEFT_IOC_SETUP, &raw->setup, twisted)) {
		raw->setup = ARG(weft_setup_arg, .sq_entries = 16);
		ACCEPTED(raw->fd, WEFT_IOC_SETUP, &raw->setup);
	}
	map = mmap(NULL, raw->setup.map_size, PROT_READ | PROT_WRITE, MAP_SHARED, raw->fd, 0);
	MUST(map != MAP_FAILED);
	raw->rings = map;
	raw->sq = map + raw->setup.sq_offset;
	raw->cq = map + raw->setup.cq_offset;
	pthread_mutex_init(&context->ring_lock, NULL);
	context->ready = true;
}

bool context_usable(const struct context *context)
{
	return !context->ended && !context->closed && !context->unmapped;
}

static struct context *take_seat(unsigned int index, bool replace)
{
	struct context *context;

	pthread_mutex_lock(&seats_lock);
	context = seats[index];
	/* The last few are kept for seats that have had none yet. */
	if (!context ||
	    ((replace || !context_usable(context)) && nr_contexts < MAX_CONTEXTS - SEATS)) {
		context = &contexts[nr_contexts++];
		open_context(context, replace);
		seats[index] = context;
	}
	pthread_mutex_unlock(&seats_lock);
	return context;
}

struct context *seat(unsigned int index)
{
	return take_seat(index, false);
}

void replace_seat(unsigned int index)
{
	take_seat(index, true);
}

struct context *any_context(void)
{
	struct context *former = &contexts[below(MAX_CONTEXTS)];

	return !turn.earnest && one_in(8) && former->ready ? former : seat(below(SEATS));
}
