// SPDX-License-Identifier: GPL-2.0
/*
 * A thread that rewrites entries and indices while the module reads them. Most changes are
 * undone a moment later, so that a second read would see another value, and the rings go on.
 *
 * A torn connect could name any host. So these rings hold none: see also has_room().
 */
#include "fuzz.h"

atomic_bool scribbling;

static void linger(void)
{
	for (volatile unsigned int spins = below(1U << below(14)); spins; spins--)
		;
}

/* If the word has changed again meanwhile, that stands. */
static void flicker(uint32_t *word, uint32_t seen, uint32_t value)
{
	if (!__sync_bool_compare_and_swap(word, seen, value))
		return;
	linger();
	__sync_bool_compare_and_swap(word, value, seen);
}

static void scribble_index(struct raw *raw)
{
	struct weft_rings *rings = raw->rings;
	uint32_t *indices[] = { &rings->sq_tail, &rings->cq_head, &rings->sq_head,
				&rings->cq_tail };
	uint32_t *index = indices[below(COUNT(indices))];
	uint32_t seen = __atomic_load_n(index, __ATOMIC_RELAXED);
	uint32_t step = ONE_OF(1, 2, -1, raw->setup.sq_entries, raw->setup.sq_entries + 1,
			       -raw->setup.cq_entries, -raw->setup.cq_entries - 1);

	flicker(index, seen, one_in(4) ? twisted_value(seen, sizeof(seen)) : seen + step);
}

/* One that the module is about to read. Each half of a wide field is changed by itself. */
static void scribble_entry(struct raw *raw)
{
	uint32_t slot = __atomic_load_n(&raw->rings->sq_head, __ATOMIC_RELAXED) + below(2);
	uint32_t *words = (uint32_t *)&raw->sq[slot & (raw->setup.sq_entries - 1)];
	uint32_t *word = words + below(sizeof(struct weft_sqe) / sizeof(*words)), seen, value;

	for (unsigned int tries = 4; tries && !__atomic_load_n(word, __ATOMIC_RELAXED); tries--)
		word = words + below(sizeof(struct weft_sqe) / sizeof(*words));
	seen = __atomic_load_n(word, __ATOMIC_RELAXED);
	value = twisted_value(seen, sizeof(seen));
	if (word == words && is_connect(value & UINT8_MAX))
		return;
	if (one_in(256))
		__atomic_store_n(word, value, __ATOMIC_RELAXED);
	else
		flicker(word, seen, value);
}

/* It ends with the process. */
static void *scribble(void *seed)
{
	seed_dice((uintptr_t)seed);
	for (;;) {
		struct context *context = &contexts[below(MAX_CONTEXTS)];

		if (!context->exposed)
			continue;
		if (one_in(4))
			scribble_index(&context->raw);
		else
			scribble_entry(&context->raw);
		/* There may be only two CPUs. */
		if (one_in(512))
			sleep_ms(1);
	}
	return NULL;
}

/* Only from a ring that the module has read to its end. Returns whether this was one. */
static bool clear_connects(struct context *context)
{
	struct raw *raw = &context->raw;
	bool drained;

	pthread_mutex_lock(&context->ring_lock);
	drained = !context->scribbled && context_usable(context) &&
		  __atomic_load_n(&raw->rings->sq_head, __ATOMIC_ACQUIRE) == raw->rings->sq_tail;
	if (drained) {
		context->scribbled = true;
		for (uint32_t slot = 0; slot < raw->setup.sq_entries; slot++)
			if (is_connect(raw->sq[slot].opcode))
				raw->sq[slot] = (struct weft_sqe){ 0 };
	}
	pthread_mutex_unlock(&context->ring_lock);
	return drained;
}

void scribble_on(struct context *context)
{
	bool first;

	reap(context);
	enter(context, 0);
	if (!clear_connects(context))
		return;
	first = !atomic_exchange(&scribbling, true);
	context->exposed = true;
	if (first)
		start_thread(scribble, roll());
}
