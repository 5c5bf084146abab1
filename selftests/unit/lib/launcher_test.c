// SPDX-License-Identifier: MIT
/* From a launcher's variables to a rank, a size and an address. */
#include "launcher/launcher.h"
#undef ARRAY_SIZE

#include <sys/socket.h>
#include <sys/wait.h>

#include "host.h"

#define TORCH "RANK=1 WORLD_SIZE=4 MASTER_ADDR=head MASTER_PORT=29500 "
#define OMPI "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=5 OMPI_COMM_WORLD_LOCAL_SIZE=3 "
#define PMI "PMI_RANK=3 PMI_SIZE=6 "
#define SLURM "SLURM_PROCID=4 SLURM_NTASKS=7 SLURM_JOB_NODELIST=n[01-04] SLURM_JOB_ID=9 "
#define HYDRA PMI "MASTER_ADDR=head MPI_LOCALNRANKS=3 "
#define TORCHRUN TORCH "TORCHELASTIC_RUN_ID=none TORCHELASTIC_USE_AGENT_STORE=True "
#define ONE_AGENT TORCHRUN "LOCAL_WORLD_SIZE=4 GROUP_WORLD_SIZE=1 TORCHELASTIC_RUN_ID=a "
#define STATIC TORCHRUN "LOCAL_WORLD_SIZE=2 GROUP_WORLD_SIZE=2 "
#define ELASTIC STATIC "TORCHELASTIC_RUN_ID=a "
#define MPIRUN OMPI "PMIX_NAMESPACE=1 MASTER_ADDR=head "
#define URI "OMPI_MCA_orte_hnp_uri="

/* "RANK/SIZE at ADDRESS", or the error, with just these variables. It lasts for two calls. */
static const char *job_of(const char *variables)
{
	static char texts[2][1024], words[1024];
	static unsigned int calls;
	char *text = texts[calls++ % 2];
	struct weft ctx = {};
	struct job job;

	clearenv();
	snprintf(words, sizeof(words), "%s", variables);
	for (char *word = strtok(words, " "); word; word = strtok(NULL, " "))
		putenv(word);
	if (weft_find_job(&ctx, &job))
		snprintf(text, sizeof(*texts), "%s", weft_error(&ctx));
	else
		snprintf(text, sizeof(*texts), "%u/%u at %s", job.rank, job.size, job.address);
	return text;
}

TEST(each_launcher_is_understood)
{
	EXPECT_HAS(job_of(TORCH), "1/4 at head:job-29500-");
	EXPECT_HAS(job_of(TORCH "MASTER_ADDR=fd00::1"), "at [fd00::1]:job-");
	EXPECT_HAS(job_of(TORCH "MASTER_ADDR=[fd00::1]"), "at [fd00::1]:job-");
	EXPECT_HAS(job_of(OMPI "OMPI_COMM_WORLD_LOCAL_SIZE=5 PMIX_NAMESPACE=1"),
		   "2/5 at localhost:");
	EXPECT_HAS(job_of(OMPI URI "7.0;tcp://192.0.2.1:99"), "2/5 at 192.0.2.1:");
	EXPECT_HAS(job_of(OMPI URI "7.0;tcp://192.0.2.1:99 MASTER_ADDR=head"), "2/5 at head:");
	EXPECT_HAS(job_of(PMI "MPI_LOCALNRANKS=6 PMI_JOBID=1"), "3/6 at localhost:");
	EXPECT_HAS(job_of(SLURM), "4/7 at n01:");
	EXPECT_HAS(job_of(SLURM "SLURM_STEP_NUM_TASKS=5 SLURM_STEP_NODELIST=n[03-04]"),
		   "4/5 at n03:");
}

TEST(the_innermost_launcher_counts)
{
	EXPECT_HAS(job_of(SLURM TORCH), "1/4 at head:");
	EXPECT_HAS(job_of(SLURM PMI), "3/6 at n01:");
	EXPECT_HAS(job_of(TORCH OMPI), "2/5 at head:");
	EXPECT_HAS(job_of(OMPI TORCH "TORCHELASTIC_RUN_ID=none"), "1/4 at head:");
	EXPECT_HAS(job_of(SLURM "RANK="), "4/7 at n01:");
}

TEST(jobs_have_services_of_their_own)
{
	static const char *const pairs[][2] = {
		{ TORCH, TORCH "MASTER_PORT=29501" },
		{ TORCH "TORCHELASTIC_RUN_ID=a", TORCH "TORCHELASTIC_RUN_ID=b" },
		{ OMPI TORCH "PMIX_NAMESPACE=1", OMPI TORCH "PMIX_NAMESPACE=2" },
		{ SLURM "SLURM_JOB_ID=1 SLURM_STEP_ID=11",
		  SLURM "SLURM_JOB_ID=11 SLURM_STEP_ID=1" },
		{ SLURM "SLURM_STEP_ID=0", SLURM "SLURM_STEP_ID=1" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		EXPECT_STRNE(job_of(pairs[i][0]), job_of(pairs[i][1]));
	EXPECT_STREQ(job_of(SLURM) + 1, job_of(SLURM "SLURM_PROCID=0") + 1);
}

/* Two processes have @common, and differ in one @variable. */
struct difference {
	const char *common;
	const char *variable;
};

static bool would_meet(struct __test_metadata *_metadata, const struct difference *difference)
{
	const char *jobs[2];
	char variables[512];

	for (int i = 0; i < 2; i++) {
		snprintf(variables, sizeof(variables), "%s %s=%d", difference->common,
			 difference->variable, i + 1);
		jobs[i] = job_of(variables);
		EXPECT_HAS(jobs[i], ":job-");
	}
	return !strcmp(jobs[0], jobs[1]);
}

TEST(whatever_all_ranks_share_tells_jobs_and_attempts_apart)
{
	static const struct difference differences[] = {
		{ ONE_AGENT, "TORCHELASTIC_RESTART_COUNT" },
		{ ONE_AGENT, "SLURM_STEP_ID" },
		{ ONE_AGENT, "PMIX_NAMESPACE" },
		{ STATIC, "TORCHELASTIC_RESTART_COUNT" },
		{ STATIC "SLURM_JOB_NUM_NODES=2", "SLURM_JOB_ID" },
		{ STATIC "SLURM_STEP_NUM_TASKS=2", "SLURM_STEP_ID" },
		{ STATIC "WEFT_JOB=a", "TORCHELASTIC_RESTART_COUNT" },
		{ MPIRUN, "OMPI_MCA_orte_precondition_transports" },
		{ MPIRUN "OMPI_COMM_WORLD_LOCAL_SIZE=5", "SLURM_JOB_ID" },
		{ HYDRA, "I_MPI_HYDRA_UUID" },
		{ HYDRA, "PALS_APID" },
		{ HYDRA, "FLUX_JOB_ID" },
		{ HYDRA, "PBS_JOBID" },
		{ HYDRA, "WEFT_JOB" },
		{ PMI "MPI_LOCALNRANKS=6", "PMI_PORT" },
		{ PMI SLURM, "SLURM_STEP_ID" },
		{ PMI SLURM "PMI_JOBID=9.0", "SLURM_RESTART_COUNT" },
		{ TORCH, "SLURM_JOB_ID" },
		{ TORCH SLURM, "SLURM_RESTART_COUNT" },
		{ TORCH SLURM "SLURM_STEP_NUM_TASKS=4", "SLURM_STEP_ID" },
		{ TORCH, "LSB_JOBID" },
		{ TORCH "LSB_JOBID=1", "LSB_JOBINDEX" },
		{ TORCH "SGE_TASK_ID=undefined", "JOB_ID" },
		{ SLURM, "SLURM_RESTART_COUNT" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(differences); i++) {
		EXPECT_FALSE(would_meet(_metadata, &differences[i]))
		TH_LOG("%s with %s", differences[i].variable, differences[i].common);
	}
}

TEST(what_can_differ_within_a_job_does_not_split_it)
{
	static const struct difference differences[] = {
		{ ELASTIC, "TORCHELASTIC_RESTART_COUNT" },
		{ ELASTIC, "SLURM_JOB_ID" },
		{ STATIC "TORCHELASTIC_USE_AGENT_STORE=False", "TORCHELASTIC_RESTART_COUNT" },
		{ STATIC "SLURM_JOB_NUM_NODES=1", "SLURM_JOB_ID" },
		{ STATIC "SLURM_STEP_NUM_TASKS=1", "SLURM_STEP_ID" },
		{ MPIRUN, "SLURM_STEP_ID" },
		{ MPIRUN, "PBS_JOBID" },
		{ HYDRA "MASTER_PORT=1", "PMI_PORT" },
		{ TORCH SLURM "SLURM_STEP_NUM_TASKS=1", "SLURM_STEP_ID" },
		{ TORCH "WEFT_JOB=a", "SLURM_JOB_ID" },
		{ TORCH, "JOB_ID" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(differences); i++) {
		EXPECT_TRUE(would_meet(_metadata, &differences[i]))
		TH_LOG("%s with %s", differences[i].variable, differences[i].common);
	}
}

TEST(a_job_that_nothing_names_is_refused_unless_it_has_one_rank)
{
	EXPECT_HAS(job_of(PMI "MPI_LOCALNRANKS=6"), "set WEFT_JOB");
	EXPECT_HAS(job_of(PMI "MPI_LOCALNRANKS=6 PMI_FD=999"), "set WEFT_JOB");
	EXPECT_HAS(job_of(OMPI "MASTER_ADDR=head"), "set WEFT_JOB");
	EXPECT_HAS(job_of(SLURM "SLURM_JOB_ID="), "set WEFT_JOB");
	EXPECT_HAS(job_of(PMI "MPI_LOCALNRANKS=6 MASTER_PORT=1"), "3/6 at localhost:job-1-");
	EXPECT_HAS(job_of("PMI_RANK=0 PMI_SIZE=1"), "0/1 at ");
	EXPECT_HAS(job_of("RANK=0 WORLD_SIZE=1"), "0/1 at ");
}

/* The job of a rank whose PMI_FD leads to @server. */
static const char *job_served_by(int server)
{
	char variables[128];

	snprintf(variables, sizeof(variables), PMI "MPI_LOCALNRANKS=6 PMI_FD=%d", server);
	return job_of(variables);
}

TEST(the_process_behind_pmi_fd_names_a_job_on_one_node)
{
	int first[2], second[2], status;
	char ours[1024];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, first));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, second));
	snprintf(ours, sizeof(ours), "%s", job_served_by(first[0]));
	EXPECT_HAS(ours, "3/6 at localhost:job-");
	if (!fork())
		_exit(strcmp(ours, job_served_by(second[0])) != 0 ||
		      socketpair(AF_UNIX, SOCK_STREAM, 0, second) ||
		      !strcmp(ours, job_served_by(second[0])));
	ASSERT_LT(0, wait(&status));
	EXPECT_EQ(0, status);
}

/* This program is also the rank that job_under_proxy() starts. */
static __attribute__((constructor)) void play_rank(void)
{
	if (getenv("PLAY_RANK")) {
		puts(job_of(HYDRA));
		exit(0);
	}
}

/* A shell stands in for the proxy, and another for a wrapper script. */
static void job_under_proxy(const char *control_port, char job[HOST_SIZE])
{
	const char *rank = built("selftests/launcher_test");
	int ends[2], status;
	ssize_t len;

	if (pipe(ends))
		abort();
	if (!fork()) {
		dup2(ends[1], STDOUT_FILENO);
		execl("/bin/sh", "/opt/mpich/hydra_pmi_proxy", "-c",
		      "/bin/sh -c 'PLAY_RANK=1 \"$0\"; exit' \"$0\"; exit", rank, "--control-port",
		      control_port, NULL);
		abort();
	}
	close(ends[1]);
	len = read(ends[0], job, HOST_SIZE - 1);
	close(ends[0]);
	if (len < 0 || wait(&status) < 0 || status)
		abort();
	job[len] = '\0';
}

TEST(hydras_proxies_name_a_job_by_their_mpiexec)
{
	char first[HOST_SIZE], same[HOST_SIZE], other[HOST_SIZE];

	job_under_proxy("head:4000", first);
	job_under_proxy("head:4000", same);
	job_under_proxy("head:4001", other);
	EXPECT_HAS(first, "3/6 at head:job-");
	EXPECT_STREQ(first, same);
	EXPECT_STRNE(first, other);
}

TEST(what_is_missing_or_malformed_is_named)
{
	EXPECT_HAS(job_of(""), "none of RANK, OMPI_COMM_WORLD_RANK, PMI_RANK and SLURM_PROCID");
	EXPECT_HAS(job_of("RANK=0"), "RANK is set but WORLD_SIZE is not");
	EXPECT_HAS(job_of(TORCH "MASTER_ADDR="), "but MASTER_ADDR is not");
	EXPECT_HAS(job_of(TORCH "MASTER_PORT="), "but MASTER_PORT is not");
	EXPECT_HAS(job_of(TORCH "RANK=4"), "RANK is \"4\", and must be a number from 0 to 3");
	EXPECT_HAS(job_of(TORCH "RANK=-1"), "RANK is \"-1\"");
	EXPECT_HAS(job_of(TORCH "RANK=1x"), "RANK is \"1x\"");
	EXPECT_HAS(job_of(TORCH "WORLD_SIZE=4097"), "from 1 to 4096");
	EXPECT_HAS(job_of(TORCH "MASTER_PORT=65536"), "MASTER_PORT is \"65536\"");
	EXPECT_HAS(job_of(TORCH "MASTER_ADDR=head:80"), "cannot find a host in MASTER_ADDR");
	EXPECT_HAS(job_of(OMPI), "no variable says where rank 0 runs");
	EXPECT_HAS(job_of(SLURM "SLURM_JOB_NODELIST=n[1"), "in SLURM_JOB_NODELIST");
}

static const char *first(bool (*parse)(const char *, char *), const char *text)
{
	static char host[HOST_SIZE];

	return parse(text, host) ? host : "malformed";
}

TEST(node_lists_give_their_first_host)
{
	static const char *const bad[] = {
		"", ",a", "n[]", "n[a]", "n[1", "n[1-", "n]", "n[1[2]]"
	};
	char too_long[HOST_SIZE + 1] = "";

	EXPECT_STREQ("gpu-a.lan", first(weft_host_from_node_list, "gpu-a.lan,b[1-2]"));
	EXPECT_STREQ("n007", first(weft_host_from_node_list, "n[007,009-012],m1"));
	EXPECT_STREQ("r2n08-ib", first(weft_host_from_node_list, "r[2-3]n[08-11,14]-ib"));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_STREQ("malformed", first(weft_host_from_node_list, bad[i]));
	memset(too_long, 'n', HOST_SIZE);
	EXPECT_STREQ("malformed", first(weft_host_from_node_list, too_long));
}

TEST(uris_give_their_first_host_that_is_not_loopback)
{
	EXPECT_STREQ("192.0.2.1",
		     first(weft_host_from_uri, "7.0;usock;tcp://192.0.2.1,192.0.2.2:9"));
	EXPECT_STREQ("192.0.2.2", first(weft_host_from_uri, "7.0;tcp://127.0.0.1,192.0.2.2:9"));
	EXPECT_STREQ("fd00::2",
		     first(weft_host_from_uri, "7.0;tcp://127.0.0.1:9;tcp6://[fd00::2]:9"));
	EXPECT_STREQ("malformed", first(weft_host_from_uri, "7.0;tcp://127.0.0.1:9"));
	EXPECT_STREQ("malformed", first(weft_host_from_uri, "7.0;tcp6://[fd00::2"));
	EXPECT_STREQ("malformed", first(weft_host_from_uri, "7.0"));
}

TEST_HARNESS_MAIN
