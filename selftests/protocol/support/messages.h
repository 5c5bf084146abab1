/* SPDX-License-Identifier: GPL-2.0 */
/* What eager messages cost in endpoint credits. */
#ifndef WIRE_MESSAGES_H
#define WIRE_MESSAGES_H

#include "sides.h"

#define LARGEST_COST (MESSAGE_COST + MAX_EAGER)
#define COVERED (MESSAGE_CREDITS / LARGEST_COST)

#endif
