/* SPDX-License-Identifier: MIT */
#ifndef WEFT_LAUNCHER_LAUNCHER_H
#define WEFT_LAUNCHER_LAUNCHER_H

#include "core/context.h"

#define HOST_SIZE 256

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The arguments for weft_join_at() */
struct job {
	unsigned int rank;
	unsigned int size;
	char address[HOST_SIZE + sizeof("[]:") + WEFT_NAME_SIZE];
};

struct job_name {
	unsigned int size; /* of the job */
	uint64_t hash;
	bool known; /* something has gone into @hash */
};

/* Adds what all ranks of a job share under one launcher. */
typedef void job_name_fn(struct job_name *name);

#pragma GCC visibility push(hidden)

/* launcher.c */
int weft_find_job(struct weft *ctx, struct job *job);

/* job_name.c */
job_name_fn weft_name_torchrun_job, weft_name_open_mpi_job, weft_name_pmi_job;
job_name_fn weft_name_job_by_hand, weft_name_slurm_job;
struct job_name weft_job_name(job_name_fn *launcher, unsigned int size);

/* hydra.c: each returns false if there is none. */
/* The host and port on which mpiexec hears from its proxies, which is the same on all nodes */
bool weft_hydra_address(char address[HOST_SIZE]);
/* The address or process ID of this node's PMI server */
bool weft_pmi_server(char server[HOST_SIZE]);

/* hosts.c: each takes the first host in @text, and returns false if that is malformed. */
bool weft_host_from_name(const char *text, char host[HOST_SIZE]);
bool weft_host_from_node_list(const char *text, char host[HOST_SIZE]);
bool weft_host_from_uri(const char *text, char host[HOST_SIZE]);

#pragma GCC visibility pop

#endif /* WEFT_LAUNCHER_LAUNCHER_H */
