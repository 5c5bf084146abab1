// SPDX-License-Identifier: MIT
/* What the variables of torchrun, mpirun and srun say about this process's job. */
#include <inttypes.h>
#include <stdio.h>

#include "launcher/launcher.h"
#include "util/parse.h"

/* Of a list of variables, the first that is set counts. */
struct launcher {
	const char *marker; /* must be set too, if there is one */
	const char *rank;
	const char *const *size;
	const char *local_size;
	const char *uri;
	bool needs_master; /* MASTER_ADDR and MASTER_PORT */
	job_name_fn *name;
};

/*
 * Launchers nest, and pass on each other's variables, so the innermost comes first.
 * RANK without torchrun may have been set for a whole node before mpirun ran.
 */
static const struct launcher launchers[] = {
	{
		.marker = "TORCHELASTIC_RUN_ID",
		.rank = "RANK",
		.size = NAMES("WORLD_SIZE"),
		.needs_master = true,
		.name = weft_name_torchrun_job,
	},
	{
		.rank = "OMPI_COMM_WORLD_RANK",
		.size = NAMES("OMPI_COMM_WORLD_SIZE"),
		.local_size = "OMPI_COMM_WORLD_LOCAL_SIZE",
		.uri = "OMPI_MCA_orte_hnp_uri",
		.name = weft_name_open_mpi_job,
	},
	{
		.rank = "PMI_RANK",
		.size = NAMES("PMI_SIZE"),
		.local_size = "MPI_LOCALNRANKS",
		.name = weft_name_pmi_job,
	},
	{
		.rank = "RANK",
		.size = NAMES("WORLD_SIZE"),
		.needs_master = true,
		.name = weft_name_job_by_hand,
	},
	{
		.rank = "SLURM_PROCID",
		.size = NAMES("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"),
		.name = weft_name_slurm_job,
	},
};

/* The name of the first variable that is set, or else the last name */
static const char *pick(const char *const *names)
{
	while (names[1] && !weft_getenv(*names))
		names++;
	return *names;
}

static int fail_unset(struct weft *ctx, const struct launcher *launcher, const char *name)
{
	return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
			      "%s is set but %s is not (set it, or call weft_join_at())",
			      launcher->rank, name);
}

static int read_number(struct weft *ctx, const struct launcher *launcher, const char *name,
		       unsigned int least, unsigned int most, unsigned int *number)
{
	const char *text = weft_getenv(name);
	uint64_t value;

	if (!text)
		return fail_unset(ctx, launcher, name);
	if (!weft_parse_amount(text, &weft_count, &value) || value < least || value > most)
		return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
				      "%s is \"%s\", and must be a number from %u to %u", name,
				      QUOTED(text), least, most);
	*number = value;
	return 0;
}

static int read_host(struct weft *ctx, const char *name, bool (*parse)(const char *, char *),
		     char host[HOST_SIZE])
{
	if (parse(weft_getenv(name), host))
		return 0;
	return weft_fail_text(ctx, -EINVAL, WEFT_R_ADDRESS,
			      "cannot find a host in %s, which is \"%s\" "
			      "(set MASTER_ADDR to the name or address of rank 0's node)",
			      name, QUOTED(weft_getenv(name)));
}

static int find_host(struct weft *ctx, const struct launcher *launcher, unsigned int size,
		     char host[HOST_SIZE])
{
	const char *node_list =
		pick(NAMES("SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST", "SLURM_NODELIST"));
	unsigned int local = 1;

	if (weft_getenv("MASTER_ADDR"))
		return read_host(ctx, "MASTER_ADDR", weft_host_from_name, host);
	if (launcher->needs_master)
		return fail_unset(ctx, launcher, "MASTER_ADDR");
	if (weft_getenv(launcher->local_size) &&
	    read_number(ctx, launcher, launcher->local_size, 1, size, &local))
		return -EINVAL;
	if (local == size) {
		snprintf(host, HOST_SIZE, "localhost");
		return 0;
	}
	if (weft_getenv(launcher->uri))
		return read_host(ctx, launcher->uri, weft_host_from_uri, host);
	if (weft_getenv(node_list))
		return read_host(ctx, node_list, weft_host_from_node_list, host);
	return weft_fail_text(ctx, -EINVAL, WEFT_R_ADDRESS,
			      "%s is set, but no variable says where rank 0 runs "
			      "(set MASTER_ADDR to its node, on all ranks)",
			      launcher->rank);
}

static int find_address(struct weft *ctx, const struct launcher *launcher, struct job *job)
{
	struct job_name name = weft_job_name(launcher->name, job->size);
	bool has_port = launcher->needs_master || weft_getenv("MASTER_PORT");
	char host[HOST_SIZE] = "";
	unsigned int port = 0;
	int err = find_host(ctx, launcher, job->size, host);

	if (!err && has_port)
		err = read_number(ctx, launcher, "MASTER_PORT", 0, UINT16_MAX, &port);
	if (err)
		return err;
	if (!has_port && !name.known)
		return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
				      "%s is set, but nothing tells this job from others "
				      "(set WEFT_JOB to a name of its own, on all ranks)",
				      launcher->rank);
	snprintf(job->address, sizeof(job->address),
		 strchr(host, ':') ? "[%s]:job-%u-%" PRIx64 : "%s:job-%u-%" PRIx64, host, port,
		 name.hash);
	return 0;
}

static int read_job(struct weft *ctx, const struct launcher *launcher, struct job *job)
{
	int err = read_number(ctx, launcher, pick(launcher->size), 1, WEFT_MAX_RANKS, &job->size);

	if (!err)
		err = read_number(ctx, launcher, launcher->rank, 0, job->size - 1, &job->rank);
	if (err)
		return err;
	if (job->size > 1)
		return find_address(ctx, launcher, job);
	/* A single rank connects to nobody, so any address will do. */
	snprintf(job->address, sizeof(job->address), "localhost:job");
	return 0;
}

int weft_find_job(struct weft *ctx, struct job *job)
{
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		const struct launcher *launcher = &launchers[i];

		if (weft_getenv(launcher->rank) &&
		    (!launcher->marker || weft_getenv(launcher->marker)))
			return read_job(ctx, launcher, job);
	}
	return weft_fail_text(ctx, -EINVAL, WEFT_R_VALUE,
			      "none of RANK, OMPI_COMM_WORLD_RANK, PMI_RANK and SLURM_PROCID "
			      "is set (start the job with torchrun, mpirun or srun, "
			      "or call weft_join_at())");
}
