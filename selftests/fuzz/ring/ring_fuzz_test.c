// SPDX-License-Identifier: GPL-2.0
/*
 * A fuzzer for the ioctls and the rings, on one node, guided by KCOV where there is that.
 *
 *	WEFT_SEED		of the programs. Their timing, and so the corpus, may still differ.
 *	WEFT_FUZZ_SECONDS	how long to go on, in place of a small count of programs
 *	WEFT_FUZZ_REPLAY	a file with a printed program, to be run again and again
 *	WEFT_FUZZ_LAST		a file that gets each program before it runs, in case of a panic
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "lib/network.h"
#include "fuzz.h"
#include "watch.h"

#define TEST_NAME "fuzz.the_module_survives_random_programs"
#define DEFAULT_SEED 1
#define DEFAULT_PROGRAMS scaled(60, 12)
#define PROGRESS_MS 30000

static struct {
	uint32_t seed, seconds, programs;
	uint64_t start, last_edge, last_progress;
} run;

static int must_open(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC, 0644);

	if (fd < 0)
		FAIL("%s: %s", path, strerror(errno));
	return fd;
}

static void check_tables(void)
{
	struct weft_query_arg info = ARG(weft_query_arg);
	int fd = open_device();

	ACCEPTED(fd, WEFT_IOC_QUERY, &info);
	close(fd);
	if (info.opcodes != (1ULL << nr_opcodes) - 1)
		FAIL("the module has the opcodes %#llx, and the table %u rows", info.opcodes,
		     nr_opcodes);
}

static void prepare(void)
{
	watch_start();
	check_tables();
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	MUST(board != MAP_FAILED);
	files.null = must_open("/dev/null", O_RDONLY);
	files.break_after = must_open(BREAK_AFTER, O_WRONLY);
	files.break_again = must_open(BREAK_AGAIN, O_WRONLY);
	files.udmabuf = open("/dev/udmabuf", O_RDWR | O_CLOEXEC);
	if (files.udmabuf < 0)
		SAY("there is no udmabuf, so no dma-buf is tried");
	if (!coverage_open())
		SAY("there is no KCOV, so nothing guides the programs");
	learn_addresses();
	arena_map();
}

static void say_progress(void)
{
	run.last_progress = now_ms();
	SAY("%" PRIu64
	    " s: %u programs, %lu steps, %lu edges, corpus of %u, last new edge at %" PRIu64
	    " s, %lu waits given up",
	    (now_ms() - run.start) / 1000, run.programs, board->steps, board->edges, corpus_size(),
	    (run.last_edge - run.start) / 1000, board->waits_given_up);
}

static void say_tally(const struct action *action, const struct tally *tally)
{
	SAY("%-16s %10lu %10lu", action->name, tally->succeeded, tally->failed);
}

static void say_tallies(void)
{
	SAY("%-16s %10s %10s", "", "succeeded", "failed");
	for (unsigned int i = 0; i < nr_opcodes; i++)
		say_tally(&opcodes[i].action, &board->opcodes[i]);
	for (unsigned int i = 0; i < nr_ioctls; i++)
		say_tally(&ioctls[i].action, &board->ioctls[i]);
}

static void keep_last(const struct program *program)
{
	const char *path = getenv("WEFT_FUZZ_LAST");
	int fd;

	if (!path)
		return;
	fd = must_open(path, O_WRONLY | O_CREAT | O_TRUNC);
	program_print(program, fd);
	close(fd);
}

static bool try_program(const struct program *program)
{
	uint64_t edges = board->edges;

	keep_last(program);
	run.programs++;
	if (!watch_program(program)) {
		program_print(program, STDERR_FILENO);
		SAY("that was program %u; WEFT_FUZZ_REPLAY=FILE runs it again from this output",
		    run.programs);
		return false;
	}
	if (board->edges != edges) {
		corpus_add(program);
		run.last_edge = now_ms();
	}
	if (now_ms() - run.last_progress >= PROGRESS_MS)
		say_progress();
	return true;
}

static bool fuzz(void)
{
	const char *replay = getenv("WEFT_FUZZ_REPLAY");
	struct program program;

	if (replay)
		program_read(&program, replay);
	run.start = run.last_edge = run.last_progress = now_ms();
	do {
		seed_dice((uint64_t)run.seed << 32 | run.programs);
		if (!replay)
			program_next(&program);
		if (!try_program(&program))
			return false;
	} while (run.seconds ? now_ms() - run.start < run.seconds * 1000ULL :
			       run.programs < DEFAULT_PROGRAMS);
	return true;
}

static bool was_guided(void)
{
	if (board->edges || !env_flag("WEFT_SLOW"))
		return true;
	SAY("KCOV gave no coverage on the sanitizer kernel: is the module built for it?");
	return false;
}

int main(void)
{
	bool well;

	run.seed = env_number("WEFT_SEED", DEFAULT_SEED, UINT32_MAX);
	run.seconds = env_number("WEFT_FUZZ_SECONDS", 0, UINT32_MAX);
	dprintf(STDOUT_FILENO, "TAP version 13\n1..1\n");
	SAY("WEFT_SEED=%u", run.seed);
	prepare();

	well = fuzz();
	say_progress();
	say_tallies();
	well = well && was_guided() && node_is_clean();
	if (!well)
		SAY("failed with WEFT_SEED=%u", run.seed);
	dprintf(STDOUT_FILENO, "%s 1 " TEST_NAME "\n", well ? "ok" : "not ok");
	return well ? EXIT_SUCCESS : EXIT_FAILURE;
}
