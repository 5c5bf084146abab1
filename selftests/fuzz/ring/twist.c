// SPDX-License-Identifier: GPL-2.0
/* Mutations of valid arguments. They have dice of their own, so the rest of a step stays. */
#include <stddef.h>

#include "fuzz.h"

#define FIELD(name)                                                                   \
	{                                                                             \
		offsetof(struct weft_sqe, name), sizeof(((struct weft_sqe *)0)->name) \
	}

struct field {
	size_t offset, size;
};

static const struct field sqe_fields[] = {
	FIELD(opcode),	  FIELD(priority), FIELD(flags),      FIELD(handle), FIELD(user_data),
	FIELD(deadline),  FIELD(addr),	   FIELD(len),	      FIELD(region), FIELD(buf_flags),
	FIELD(offset),	  FIELD(value),	   FIELD(compare),    FIELD(tag),    FIELD(tag_mask),
	FIELD(out_addr),  FIELD(out_len),  FIELD(out_region), FIELD(root),   FIELD(type),
	FIELD(reduction), FIELD(reserved),
};

static struct field any_sqe_field(void)
{
	return sqe_fields[below(COUNT(sqe_fields))];
}

uint64_t twisted_value(uint64_t value, size_t size)
{
	uint64_t bit = 1ULL << below(8 * size);

	switch (below(8)) {
	case 0:
		return value ^ bit;
	case 1:
		return value ^ 1ULL << below(8);
	case 2:
		return value + ONE_OF(1, -1, 8, -8, PAGE, -PAGE);
	case 3:
		return bit - below(2);
	case 4:
		return below(40);
	case 5:
		return ONE_OF(-value, -bit, value * 2, value / 2);
	default:
		return ONE_OF(0, 0, 1, WEFT_NAME_SIZE, WEFT_MAX_VECTOR + 1, WEFT_MAX_RANKS + 1,
			      INT32_MAX, UINT32_MAX, INT64_MAX, 1ULL << 63, UINT64_MAX, UINT64_MAX,
			      0xffffffff81000000);
	}
}

static uint64_t field_value(const void *data, struct field field)
{
	uint64_t value = 0;

	memcpy(&value, data + field.offset, field.size);
	return value;
}

static void change_field(void *data, struct field field)
{
	uint64_t value = twisted_value(field_value(data, field), field.size);

	memcpy(data + field.offset, &value, field.size);
}

/* Fields that are zero are mostly unused, and setting one gets no further than that check. */
static void change_sqe(void *sqe, size_t len)
{
	struct field field = any_sqe_field();

	for (unsigned int tries = 6; tries && !field_value(sqe, field); tries--)
		field = any_sqe_field();
	change_field(sqe, field);
}

/* Numbers come first in most structures, and names and output after them. */
static void change_bytes(void *data, size_t len)
{
	size_t size = ONE_OF(1, 4, 4, 8, 8);

	if (len > 32 && one_in(2))
		len = 32;
	if (size > len)
		size = 1;
	if (one_in(32))
		memset(data, ONE_OF(0, 'a', 0xff), len);
	else if (len)
		change_field(data, (struct field){ below(len / size) * size, size });
}

static void change_arg(void *data, size_t len)
{
	struct weft_arg *arg = data;

	switch (below(10)) {
	case 0:
		arg->size = ONE_OF(0, sizeof(*arg) - 1, sizeof(*arg), len - 1, len - 8, len + 1,
				   len + 8, PAGE, PAGE + 1, UINT32_MAX);
		((uint8_t *)data)[len] = below(2);
		break;
	case 1:
		arg->flags = twisted_value(arg->flags, sizeof(arg->flags));
		break;
	default:
		change_bytes(arg + 1, len - sizeof(*arg));
	}
}

/* A step's twist lands on one or two of the things that it gives to the module. */
static void twist(void (*change)(void *data, size_t len), void *data, size_t len)
{
	struct dice steady = dice;
	bool spent = false;

	if (!turn.twist || turn.earnest)
		return;
	seed_dice(turn.twist);
	if (!one_in(3)) {
		do
			change(data, len);
		while (one_in(4));
		spent = !one_in(4);
	}
	turn.twist = spent ? 0 : roll();
	dice = steady;
}

void twist_sqe(struct weft_sqe *sqe)
{
	twist(change_sqe, sqe, sizeof(*sqe));
}

void twist_arg(struct weft_arg *arg)
{
	twist(change_arg, arg, arg->size);
}

void twist_bytes(void *data, size_t len)
{
	twist(change_bytes, data, len);
}
