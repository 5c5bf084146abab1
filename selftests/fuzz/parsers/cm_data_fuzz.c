// SPDX-License-Identifier: MIT
/* CM private data gets the refusal that docs/internals/protocol.md gives it. */
#include "fuzz.h"
#include "wire/wire.h"

#define MAGIC 0x74666577
#define SIZE 48

enum {
	VERSION = 4,
	QP = 6,
	QPS = 7,
	TIMEOUT = 32,
	RESUME = 39,
	CONN = 40
};
enum {
	WELCOME,
	MALFORMED,
	OTHER_VERSION
};

static unsigned int refusal_for(const uint8_t *data, size_t len)
{
	bool initiates, resumes;

	if (len < SIZE || get(data, 4) != MAGIC)
		return MALFORMED;
	if (get(data + VERSION, 2) != 2)
		return OTHER_VERSION;
	if (data[QPS] < 1 || data[QPS] > 9 || data[QP] >= data[QPS])
		return MALFORMED;
	initiates = data[RESUME] == 0 && get(data + CONN, 4) % 2 == 0;
	/* Or it calls back. */
	resumes = data[RESUME] == 1 || data[RESUME] == 2;
	return (initiates || resumes) && get(data + TIMEOUT, 4) >= 1000 ? WELCOME : MALFORMED;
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
	uint8_t data[56] = { [VERSION] = 2, [QP] = 8, [QPS] = 9 };

	put(data, 4, MAGIC);
	put(data + TIMEOUT, 4, 1000);
	seed(data, SIZE);
	data[RESUME] = 1;
	data[CONN] = 1;
	seed(data, sizeof(data));
}
