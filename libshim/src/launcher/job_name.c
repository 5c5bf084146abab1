// SPDX-License-Identifier: MIT
/*
 * The job's name, which distinguishes it from other jobs and from its own earlier
 * attempts. A value can be part of the name only if it is the same on all ranks, or the
 * group would never form.
 */
#include <limits.h>

#include "group/rank_addr.h"
#include "launcher/launcher.h"
#include "util/parse.h"

/* Open MPI 4 makes its job ID of a 16-bit hash, but also gives each job a random key. */
static const char *const open_mpi_ids[] = {
	"PMIX_NAMESPACE",
	"OMPI_MCA_ess_base_jobid",
	"OMPI_MCA_orte_precondition_transports",
	"OMPI_MCA_orte_hnp_uri",
	NULL,
};

static const char *const pmi_ids[] = {
	"PMI_JOBID", "I_MPI_HYDRA_UUID", "PALS_APID", "FLUX_JOB_ID", NULL,
};

static void add_value(struct job_name *name, const char *label, const char *value)
{
	name->hash = weft_hash(name->hash, label, strlen(label) + 1);
	name->hash = weft_hash(name->hash, value, strlen(value) + 1);
	name->known = true;
}

static void add_variables(struct job_name *name, const char *const *variables)
{
	for (; *variables; variables++)
		if (weft_getenv(*variables))
			add_value(name, *variables, weft_getenv(*variables));
}

static bool variable_is(const char *variable, const char *value)
{
	return !strcmp(weft_getenv(variable) ?: "", value);
}

static unsigned int count_in(const char *variable, unsigned int otherwise)
{
	const char *text = weft_getenv(variable);
	uint64_t count;

	if (!text || !weft_parse_amount(text, &weft_count, &count) || count > UINT_MAX)
		return otherwise;
	return count;
}

/* Whether @variable shows that Slurm has given fewer than @needed of something. */
static bool falls_short(const char *variable, unsigned int needed)
{
	return count_in(variable, needed) < needed;
}

static void add_allocation(struct job_name *name)
{
	if (weft_getenv("SLURM_JOB_ID"))
		add_variables(name, NAMES("SLURM_JOB_ID", "SLURM_RESTART_COUNT"));
	add_variables(name, NAMES("PBS_JOBID", "LSB_JOBID", "LSB_JOBINDEX"));
	/* Outside Grid Engine, a JOB_ID may be anything. */
	if (weft_getenv("SGE_TASK_ID"))
		add_variables(name, NAMES("JOB_ID", "SGE_TASK_ID"));
}

/* A step with fewer @tasks than the job needs is one of several, each with its own ID. */
static void add_scheduler(struct job_name *name, unsigned int tasks)
{
	if (weft_getenv("WEFT_JOB"))
		return;
	add_allocation(name);
	if (!falls_short("SLURM_STEP_NUM_TASKS", tasks))
		add_variables(name, NAMES("SLURM_STEP_ID"));
}

/* Ranks that one process has started inherit the same from all launchers around it. */
static void add_inherited(struct job_name *name)
{
	if (weft_getenv("WEFT_JOB"))
		return;
	add_variables(name, open_mpi_ids);
	add_variables(name, pmi_ids);
	add_scheduler(name, 1);
}

/*
 * The agents of an elastic job come and go singly, from any allocation, and each counts
 * only the restarts that its own workers caused. No variable names torchrun's
 * --rdzv-backend, but the static one shares the agent's store and needs no run ID.
 */
static bool torchrun_is_elastic(void)
{
	return weft_getenv("TORCHELASTIC_USE_AGENT_STORE") &&
	       !(variable_is("TORCHELASTIC_USE_AGENT_STORE", "True") &&
		 variable_is("TORCHELASTIC_RUN_ID", "none"));
}

void weft_name_torchrun_job(struct job_name *name)
{
	unsigned int agents = count_in("GROUP_WORLD_SIZE", 0);
	bool alone = count_in("LOCAL_WORLD_SIZE", 0) == name->size;

	add_variables(name, NAMES("TORCHELASTIC_RUN_ID"));
	if (!alone && torchrun_is_elastic())
		return;
	add_variables(name, NAMES("TORCHELASTIC_RESTART_COUNT"));
	if (alone)
		add_inherited(name);
	else if (!falls_short("SLURM_JOB_NUM_NODES", agents))
		add_scheduler(name, agents);
}

/* The ranks on mpirun's own node are outside its Slurm step, and ssh passes on no job ID. */
static void add_around_mpirun(struct job_name *name, unsigned int local)
{
	if (local == name->size)
		add_inherited(name);
	else if (!local || !name->known)
		add_scheduler(name, name->size);
}

void weft_name_open_mpi_job(struct job_name *name)
{
	add_variables(name, open_mpi_ids);
	add_around_mpirun(name, count_in("OMPI_COMM_WORLD_LOCAL_SIZE", 0));
}

void weft_name_pmi_job(struct job_name *name)
{
	unsigned int local = count_in("MPI_LOCALNRANKS", 0);
	char text[HOST_SIZE];

	add_variables(name, pmi_ids);
	/* Intel's proxies can form a tree, and then do not all report to one address. */
	if (!weft_getenv("I_MPI_HYDRA_UUID") && weft_hydra_address(text))
		add_value(name, "mpiexec", text);
	else if (local == name->size && weft_pmi_server(text))
		add_value(name, "server", text);
	add_around_mpirun(name, local);
}

void weft_name_job_by_hand(struct job_name *name)
{
	add_scheduler(name, name->size);
}

void weft_name_slurm_job(struct job_name *name)
{
	add_variables(name, NAMES("SLURM_JOB_ID", "SLURM_RESTART_COUNT", "SLURM_STEP_ID"));
}

struct job_name weft_job_name(job_name_fn *launcher, unsigned int size)
{
	struct job_name name = { .size = size };

	launcher(&name);
	add_variables(&name, NAMES("WEFT_JOB"));
	return name;
}
