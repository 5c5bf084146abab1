/* SPDX-License-Identifier: MIT */
/* The full mesh of connections between the ranks of a group. */
#ifndef WEFT_GROUP_MESH_H
#define WEFT_GROUP_MESH_H

#include "group/group.h"

#pragma GCC visibility push(hidden)

/* Connect to all ranks in @group->addrs, and set @group->handle. */
int weft_mesh(struct weft_group *group, uint64_t deadline);
/* Run a collective that is part of forming @group, and report its failure as such. */
int weft_setup_collective(struct weft_group *group, const struct weft_sqe *sqe);

#pragma GCC visibility pop

#endif /* WEFT_GROUP_MESH_H */
