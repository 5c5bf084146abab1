/* SPDX-License-Identifier: GPL-2.0 */
/* The steps of a long message, in either direction. */
#ifndef WIRE_RENDEZVOUS_H
#define WIRE_RENDEZVOUS_H

#include "sides.h"

#define LONG_LENGTH (2 * MAX_CTS_LEN + 12345)
#define SHORT_LENGTH (MAX_EAGER + 1)
/* Of the buffers within their pages */
#define SKEW 333
#define MESSAGE_ID 0xfedc0001

void module_receives_long(size_t length, uint64_t seed);
struct cts peer_takes_cts(size_t offset, size_t left);
/* Serves a CTS from the message at @data, and returns how many bytes it took. */
size_t peer_serves_cts(struct cts cts, const uint8_t *data, unsigned int qp, bool invalidate);
/* Serves CTS frames of whatever sizes until they add up to @length. */
void peer_serves_all_cts(size_t length, uint64_t seed, bool invalidate);
void peer_sends_long(size_t length, uint64_t seed, bool invalidate);
void module_starts_long(size_t length, uint64_t seed);
uint32_t peer_takes_rts(size_t length, uint64_t seed);
/* A part of the message at @data */
void peer_sends_cts(uint32_t id, uint8_t *data, uint64_t offset, uint32_t length);
void peer_receives_with_one_cts(uint32_t id, size_t length, uint64_t seed);
void peer_aborts(bool matched);

#endif
