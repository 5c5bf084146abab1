/* SPDX-License-Identifier: GPL-2.0 */
/* What the statistics say about this node's links and their rails. That takes root. */
#ifndef SELFTESTS_RAILS_H
#define SELFTESTS_RAILS_H

#include "client.h"

struct weft_stats_arg describe_endpoint(weft_handle endpoint);

/* Of the endpoint's link: how many rails are up, and how often any was lost */
unsigned int rails_up(weft_handle endpoint);
uint64_t rail_faults(weft_handle endpoint);
/* Its rail that is up on the device of ethN. All zero if there is none. */
struct weft_rail_stats rail_on(weft_handle endpoint, unsigned int port);

/* Over all links: the rails that were lost, and the attempts to connect that were made again */
uint64_t setbacks(void);

#endif
