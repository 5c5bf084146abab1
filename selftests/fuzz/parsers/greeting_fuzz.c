// SPDX-License-Identifier: MIT
/* The private data of a connect request gets the refusal that docs/internals/protocol.md gives it. */
#include "fuzz.h"
#include "wire/wire.h"

#define MAGIC 0x74666577
#define SIZE 48

enum {
	VERSION = 4,
	LANE = 6,
	LANES = 7,
	TIMEOUT = 32,
	RESUME = 39,
	RAIL = 40
};
enum {
	WELCOME,
	MALFORMED,
	OTHER_VERSION
};

static unsigned int refusal_for(const uint8_t *data, size_t len)
{
	bool founds, resumes;

	if (len < SIZE || get(data, 4) != MAGIC)
		return MALFORMED;
	if (get(data + VERSION, 2) != 2)
		return OTHER_VERSION;
	if (data[LANES] < 1 || data[LANES] > 9 || data[LANE] >= data[LANES])
		return MALFORMED;
	founds = data[RESUME] == 0 && get(data + RAIL, 4) % 2 == 0;
	/* Or it calls back. */
	resumes = data[RESUME] == 1 || data[RESUME] == 2;
	return (founds || resumes) && get(data + TIMEOUT, 4) >= 1000 ? WELCOME : MALFORMED;
}

bool try_input(const uint8_t *data, size_t len)
{
	struct weft_cm_data cm_data;
	/* rdma_cm gives no pointer if there is no data. */
	unsigned int refusal = weft_cm_data_parse(&cm_data, len ? data : NULL, len);

	REQUIRE(refusal == refusal_for(data, len));
	REQUIRE(refusal || !memcmp(&cm_data, data, SIZE));
	return !refusal;
}

void make_seeds(void)
{
	/* InfiniBand pads it to this length. */
	uint8_t data[56] = { [VERSION] = 2, [LANE] = 8, [LANES] = 9 };

	put(data, 4, MAGIC);
	put(data + TIMEOUT, 4, 1000);
	seed(data, SIZE);
	data[RESUME] = 1;
	data[RAIL] = 1;
	seed(data, sizeof(data));
}
