/* SPDX-License-Identifier: MIT */
/* Tokens and blobs: a magic number, a version, and at the end a checksum. */
#ifndef PARSERS_SEALED_H
#define PARSERS_SEALED_H

#include "fuzz.h"
#include "wire/wire.h"

struct sealed {
	size_t size;
	uint32_t magic;
	unsigned int damaged, other_version; /* reasons */
	int (*check)(const void *data, struct weft_status *status);
	bool (*allows)(const uint8_t *data); /* if there are more rules */
};

/* The input is one byte, which if odd has the checksum repaired, and then the thing itself. */
bool try_sealed(const struct sealed *kind, const uint8_t *data, size_t len);
/* @count follows the version. In a token that field is reserved. */
void seed_sealed(const struct sealed *kind, uint16_t count);

#endif /* PARSERS_SEALED_H */
