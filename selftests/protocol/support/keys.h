/* SPDX-License-Identifier: GPL-2.0 */
/* A listener that requires a key. */
#ifndef WIRE_KEYS_H
#define WIRE_KEYS_H

#include "sides.h"

#define KEYED_SERVICE "keyed"
#define PSK "open sesame"

extern weft_handle keyed_listener;

void module_requires_the_key(void);

#endif
