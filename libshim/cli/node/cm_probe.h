/* SPDX-License-Identifier: MIT */
#ifndef WEFT_CLI_CM_PROBE_H
#define WEFT_CLI_CM_PROBE_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Whether the RoCE device of index @device, on @netdev, leaves a request to its own connection
 * manager unanswered. Nothing goes on the wire. False too if it cannot be asked, as while @netdev
 * is down or has no address.
 */
bool cm_probe_unanswered(uint32_t device, const char *netdev);

#endif /* WEFT_CLI_CM_PROBE_H */
