/* SPDX-License-Identifier: MIT */
/* How to open a context. */
#ifndef WEFT_CONFIG_H
#define WEFT_CONFIG_H

#ifndef WEFT_H
#error "include <weft.h> instead"
#endif

/**
 * struct weft_options - how to open a context
 * @size: sizeof(struct weft_options)
 * @sq_entries: how many requests can be prepared between two submissions.
 *	Rounded up to a power of two; zero means 256.
 * @cq_entries: bounds the requests in flight plus the completions not yet read.
 *	Rounded up likewise; zero means four times @sq_entries.
 */
struct weft_options {
	uint32_t size;
	uint32_t sq_entries;
	uint32_t cq_entries;
};

#endif /* WEFT_CONFIG_H */
