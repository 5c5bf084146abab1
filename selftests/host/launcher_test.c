// SPDX-License-Identifier: MIT
/* From a launcher's variables to a rank, a size and an address. */
#include "../../libshim/src/launcher.h"
#undef ARRAY_SIZE

#include "host.h"

#define TORCH "RANK=1 WORLD_SIZE=4 MASTER_ADDR=head MASTER_PORT=29500 "
#define OMPI "OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=5 OMPI_COMM_WORLD_LOCAL_SIZE=3 "
#define PMI "PMI_RANK=3 PMI_SIZE=6 "
#define SLURM "SLURM_PROCID=4 SLURM_NTASKS=7 SLURM_JOB_NODELIST=n[01-04] "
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
	EXPECT_HAS(job_of(OMPI "OMPI_COMM_WORLD_LOCAL_SIZE=5"), "2/5 at localhost:");
	EXPECT_HAS(job_of(OMPI URI "7.0;tcp://192.0.2.1:99"), "2/5 at 192.0.2.1:");
	EXPECT_HAS(job_of(OMPI URI "7.0;tcp://192.0.2.1:99 MASTER_ADDR=head"), "2/5 at head:");
	EXPECT_HAS(job_of(PMI "MPI_LOCALNRANKS=6"), "3/6 at localhost:");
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
