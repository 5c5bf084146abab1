/* SPDX-License-Identifier: GPL-2.0 */
/* Each thread's random numbers. A step seeds them, so it chooses alike wherever it stands. */
#ifndef FUZZ_DICE_H
#define FUZZ_DICE_H

#include "lib/util.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ONE_OF(...) \
	(((const uint64_t[]){ __VA_ARGS__ })[below(COUNT(((const uint64_t[]){ __VA_ARGS__ })))])

struct dice {
	unsigned short state[3];
};

extern _Thread_local struct dice dice;

static inline void seed_dice(uint64_t seed)
{
	seed *= 0x9e3779b97f4a7c15;
	dice = (struct dice){ { seed >> 16, seed >> 32, seed >> 48 } };
}

static inline uint32_t roll(void)
{
	return jrand48(dice.state);
}

static inline uint32_t below(uint32_t limit)
{
	return (uint64_t)roll() * limit >> 32;
}

static inline bool one_in(uint32_t count)
{
	return !below(count);
}

#endif
