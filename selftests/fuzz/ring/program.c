// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "fuzz.h"

#define MAX_CORPUS 4096
#define LEAST_CORPUS 4
#define LEAST_STEPS 64

_Thread_local struct dice dice;

static struct program *corpus;
static unsigned int nr_added;

static unsigned int any_action(void)
{
	unsigned int total = 0, index;

	for (index = 0; action_at(index); index++)
		total += action_at(index)->weight;
	total = below(total);
	for (index = 0; total >= action_at(index)->weight; index++)
		total -= action_at(index)->weight;
	return index;
}

static struct step any_step(unsigned int twist_one_in)
{
	struct step step = { .action = any_action() };

	step.thread = below(MAX_THREADS);
	step.seed = roll();
	step.twist = one_in(twist_one_in) ? roll() : 0;
	return step;
}

static void choose_setting(struct program *program)
{
	program->threads = 1 + below(MAX_THREADS);
	program->memlock_kib = one_in(6) ? ONE_OF(16, 128, 512) : 4096;
	program->over_device = one_in(5);
	program->abrupt = one_in(4);
}

static void generate(struct program *program)
{
	unsigned int twist_one_in = ONE_OF(3, 8, 8, 32);

	choose_setting(program);
	program->nr_steps = LEAST_STEPS + below(MAX_STEPS - LEAST_STEPS);
	for (unsigned int i = 0; i < program->nr_steps; i++)
		program->steps[i] = any_step(twist_one_in);
}

static void insert(struct program *program, unsigned int at, struct step step)
{
	if (program->nr_steps == MAX_STEPS)
		program->nr_steps--;
	memmove(&program->steps[at + 1], &program->steps[at],
		(program->nr_steps++ - at) * sizeof(step));
	program->steps[at] = step;
}

static void erase(struct program *program, unsigned int at)
{
	if (program->nr_steps > LEAST_STEPS)
		memmove(&program->steps[at], &program->steps[at + 1],
			(--program->nr_steps - at) * sizeof(struct step));
}

static void splice_in(struct program *program, unsigned int at)
{
	const struct program *other = &corpus[below(corpus_size())];
	unsigned int end = 1 + below(other->nr_steps);

	for (unsigned int left = 1 + below(32); left && end; left--)
		insert(program, at, other->steps[--end]);
}

static void mutate(struct program *program)
{
	unsigned int at = below(program->nr_steps);
	struct step *step = &program->steps[at];

	switch (below(10)) {
	case 0:
		step->seed = roll();
		break;
	case 1:
		step->thread = below(MAX_THREADS);
		break;
	case 2:
		insert(program, at, any_step(4));
		break;
	case 3:
		for (unsigned int copies = 1 + below(8); copies; copies--)
			insert(program, at, *step);
		break;
	case 4:
		splice_in(program, at);
		break;
	case 5:
	case 6:
		erase(program, at);
		break;
	default:
		step->twist = one_in(4) ? 0 : roll();
	}
}

void program_next(struct program *program)
{
	if (corpus_size() < LEAST_CORPUS || one_in(3)) {
		generate(program);
		return;
	}
	*program = corpus[below(corpus_size())];
	if (one_in(4))
		choose_setting(program);
	/* A run is dear, so each tries many changes. */
	for (unsigned int changes = 4 + below(28); changes; changes--)
		mutate(program);
}

void corpus_add(const struct program *program)
{
	if (!corpus) {
		corpus = (void *)map_memory(MAX_CORPUS * sizeof(*corpus));
		MUST(!madvise(corpus, MAX_CORPUS * sizeof(*corpus), MADV_DONTFORK));
	}
	corpus[nr_added++ % MAX_CORPUS] = *program;
}

unsigned int corpus_size(void)
{
	return nr_added < MAX_CORPUS ? nr_added : MAX_CORPUS;
}

void program_print(const struct program *program, int fd)
{
	FILE *out = fdopen(dup(fd), "w");

	MUST(out);
	fprintf(out, "# fuzz-program threads %u memlock_kib %u over_device %u abrupt %u\n",
		program->threads, program->memlock_kib, program->over_device, program->abrupt);
	for (unsigned int i = 0; i < program->nr_steps; i++) {
		const struct step *step = &program->steps[i];

		fprintf(out, "# fuzz-step %s thread %u seed %u twist %u\n",
			action_at(step->action)->name, step->thread, step->seed, step->twist);
	}
	MUST(!fclose(out));
}

static unsigned int action_named(const char *text)
{
	size_t len = strcspn(text, " ");

	for (unsigned int index = 0; action_at(index); index++) {
		const char *name = action_at(index)->name;

		if (strlen(name) == len && !strncmp(name, text, len))
			return index;
	}
	FAIL("there is no step called \"%.*s\"", (int)len, text);
}

static void read_line(struct program *program, const char *line)
{
	const char *step = strstr(line, "fuzz-step ");

	if (strstr(line, "fuzz-program ")) {
		*program = (struct program){
			.threads = text_number(line, " threads "),
			.memlock_kib = text_number(line, " memlock_kib "),
			.over_device = text_number(line, " over_device "),
			.abrupt = text_number(line, " abrupt "),
		};
	} else if (step) {
		if (program->nr_steps == MAX_STEPS)
			FAIL("a program has at most %d steps", MAX_STEPS);
		program->steps[program->nr_steps++] = (struct step){
			.action = action_named(strchr(step, ' ') + 1),
			.thread = text_number(step, " thread "),
			.seed = text_number(step, " seed "),
			.twist = text_number(step, " twist "),
		};
	}
}

void program_read(struct program *program, const char *path)
{
	FILE *in = fopen(path, "r");
	char line[256];

	if (!in)
		FAIL("%s: %s", path, strerror(errno));
	*program = (struct program){ 0 };
	while (fgets(line, sizeof(line), in))
		read_line(program, line);
	fclose(in);
	if (!program->nr_steps || !program->threads || program->threads > MAX_THREADS)
		FAIL("%s holds no program with steps and 1 to %d threads", path, MAX_THREADS);
}
