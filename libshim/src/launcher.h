/* SPDX-License-Identifier: MIT */
#ifndef WEFT_LAUNCHER_H
#define WEFT_LAUNCHER_H

#include "internal.h"

#define HOST_SIZE 256

/* The arguments for weft_join_at() */
struct job {
	unsigned int rank;
	unsigned int size;
	char address[HOST_SIZE + sizeof("[]:") + WEFT_NAME_SIZE];
};

#pragma GCC visibility push(hidden)

/* launcher.c */
int weft_find_job(struct weft *ctx, struct job *job);

/* hosts.c: each takes the first host in @text, and returns false if that is malformed. */
bool weft_host_from_name(const char *text, char host[HOST_SIZE]);
bool weft_host_from_node_list(const char *text, char host[HOST_SIZE]);
bool weft_host_from_uri(const char *text, char host[HOST_SIZE]);

#pragma GCC visibility pop

#endif /* WEFT_LAUNCHER_H */
