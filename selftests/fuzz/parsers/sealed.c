// SPDX-License-Identifier: MIT
/* What docs/internals/protocol.md says of both tokens and blobs. The checksum is from zlib. */
#include <zlib.h>

#include "sealed.h"

#define VERSION_AT 4
#define CRC 4

static uint32_t checksum(const struct sealed *kind, const uint8_t *bytes)
{
	return crc32(0, bytes, kind->size - CRC);
}

static unsigned int reason_for(const struct sealed *kind, const uint8_t *bytes)
{
	if (get(bytes, 4) != kind->magic ||
	    get(bytes + kind->size - CRC, CRC) != checksum(kind, bytes))
		return kind->damaged;
	if (get(bytes + VERSION_AT, 2) != 1)
		return kind->other_version;
	return !kind->allows || kind->allows(bytes) ? 0 : kind->damaged;
}

static unsigned int reason_given(const struct sealed *kind, const uint8_t *bytes)
{
	struct weft_status status = {};
	int err = kind->check(bytes, &status);

	REQUIRE(err == status.error);
	if (status.reason == kind->other_version)
		REQUIRE(status.detail[0] == get(bytes + VERSION_AT, 2) && status.detail[1] == 1);
	return status.reason;
}

bool try_sealed(const struct sealed *kind, const uint8_t *data, size_t len)
{
	unsigned int reason;
	uint8_t *bytes;

	if (!len)
		return false;
	bytes = copy_of(data + 1, len - 1, kind->size);
	if (data[0] % 2)
		put(bytes + kind->size - CRC, CRC, checksum(kind, bytes));
	reason = reason_given(kind, bytes);
	REQUIRE(reason == reason_for(kind, bytes));
	if (!reason) {
		size_t bit = checksum(kind, bytes) % (8 * kind->size);

		bytes[bit / 8] ^= 1 << bit % 8;
		REQUIRE(reason_given(kind, bytes) == kind->damaged);
	}
	free(bytes);
	return !reason;
}

void seed_sealed(const struct sealed *kind, uint16_t count)
{
	uint8_t *input = copy_of("", 0, 1 + kind->size), *bytes = input + 1;

	put(bytes, 4, kind->magic);
	put(bytes + VERSION_AT, 2, 1);
	put(bytes + VERSION_AT + 2, 2, count);
	put(bytes + kind->size - CRC, CRC, checksum(kind, bytes));
	for (; input[0] < 2; input[0]++)
		seed(input, 1 + kind->size);
	free(input);
}
