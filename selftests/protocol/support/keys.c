// SPDX-License-Identifier: GPL-2.0
#include "keys.h"

weft_handle keyed_listener;

void module_requires_the_key(void)
{
	OK(weft_listen_key(ctx, KEYED_SERVICE, PSK, strlen(PSK), &keyed_listener));
}
