/* SPDX-License-Identifier: GPL-2.0 */
/* Random numbers that follow from the run's seed, so that two processes can draw the same. */
#ifndef CHAOS_DICE_H
#define CHAOS_DICE_H

#include "chaos.h"

enum dice_use {
	DICE_TALK = 1,
	DICE_COLLECTIVE,
	DICE_FAULTS
};

struct dice {
	uint64_t state;
};

static inline uint64_t roll(struct dice *dice)
{
	uint64_t word = dice->state += 0x9e3779b97f4a7c15;

	word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
	word = (word ^ word >> 32) * 0xd6e8feb86659fd93;
	return word ^ word >> 32;
}

static inline struct dice dice_for(enum dice_use use, uint16_t who, uint32_t round)
{
	struct dice dice = { board->seed };

	dice.state = roll(&dice) ^ ((uint64_t)use << 48 | (uint64_t)who << 32 | round);
	dice.state = roll(&dice);
	return dice;
}

static inline unsigned int between(struct dice *dice, unsigned int least, unsigned int most)
{
	return least + roll(dice) % (most - least + 1);
}

static inline bool one_in(struct dice *dice, unsigned int count)
{
	return roll(dice) % count == 0;
}

static inline unsigned int any_priority(struct dice *dice)
{
	return between(dice, WEFT_PRIORITY_LOW, WEFT_PRIORITY_CRITICAL);
}

#endif
