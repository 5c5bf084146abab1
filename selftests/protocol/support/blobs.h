/* SPDX-License-Identifier: GPL-2.0 */
/* Trading blobs between the two sides. */
#ifndef WIRE_BLOBS_H
#define WIRE_BLOBS_H

#include "sides.h"

/* Each secret makes the peer another context. */
extern const uint8_t some_secret[16];
/* As the peer knows it */
extern struct blob module_blob;

void module_gives_blob(void);
void peer_takes_blob(void);
struct blob peer_gives_blob(const uint8_t secret[16]);
void peer_says_again(struct endpoint *endpoint);

#endif
