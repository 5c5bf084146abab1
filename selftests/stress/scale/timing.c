// SPDX-License-Identifier: GPL-2.0
/*
 * The baseline is one process with one object, on a link of its own. It takes
 * turns with the team that is measured, so that a ratio is of two rounds that
 * found the machine at about the same speed.
 */
#include "lib/node.h"
#include "lib/pair.h"
#include "team.h"
#include "timing.h"

#define BASELINE_IP "10.77.0.101"
#define BASELINE_GID "ffff:0a4d:0065"
#define ROUNDS 15
/* A round of 64 processes is long. */
#define TEAM_ROUNDS 5
#define TEAM_BATCH 25

static void add_baseline_address(void)
{
	if (pair_rank() == SERVER) {
		shell("ip address add " BASELINE_IP "/24 dev eth0");
		undo_later("ip address delete " BASELINE_IP "/24 dev eth0");
		EVENTUALLY(on_siw() || !shell_status("grep -qs " BASELINE_GID
						     " /sys/class/infiniband/rxe0/ports/1/gids/?"));
	}
	pair_barrier();
}

static int ascending(const void *a, const void *b)
{
	double left = *(const double *)a, right = *(const double *)b;

	return (left > right) - (left < right);
}

/* It leaves them sorted. */
static double median(double *values, unsigned int count)
{
	qsort(values, count, sizeof(*values), ascending);
	return values[count / 2];
}

static void print_row(const struct team *team, const struct round *base, const struct round *crowd,
		      unsigned int rounds, unsigned int step)
{
	double base_us[ROUNDS], crowd_us[ROUNDS], ratios[ROUNDS], ratio;

	for (unsigned int i = 0; i < rounds; i++) {
		base_us[i] = base[i].us[step];
		crowd_us[i] = crowd[i].us[step];
		ratios[i] = crowd_us[i] / base_us[i];
	}
	ratio = median(ratios, rounds);
	dprintf(STDOUT_FILENO, "# %-10s %-13s %7u %9u %9.1f %9.1f %6.2f  %.2f-%.2f\n",
		team->kind->name, base->names[step], team->objects, team->size,
		median(base_us, rounds), median(crowd_us, rounds), ratio, ratios[rounds / 4],
		ratios[rounds - 1 - rounds / 4]);
}

static void compare(const struct team *baseline, const struct team *team, unsigned int rounds,
		    unsigned int batch)
{
	struct round base[ROUNDS], crowd[ROUNDS];

	team_round(baseline, batch);
	team_round(team, batch);
	for (unsigned int i = 0; i < rounds; i++) {
		base[i] = team_round(baseline, batch);
		crowd[i] = team_round(team, batch);
	}
	for (unsigned int step = 0; pair_rank() == SERVER && step < base->steps; step++)
		print_row(team, base, crowd, rounds, step);
}

static void time_counts(const struct team *baseline)
{
	struct team team;

	team_start(&team, baseline->kind, 1, SERVER_IP, MANY);
	team_grow(&team, FEW);
	compare(baseline, &team, ROUNDS, BATCH);
	team_grow(&team, MANY);
	compare(baseline, &team, ROUNDS, BATCH);
	team_end(&team);
}

static void time_processes(const struct team *baseline)
{
	struct team team;

	team_start(&team, baseline->kind, MAX_TEAM, SERVER_IP, 1);
	team_grow(&team, 1);
	compare(baseline, &team, TEAM_ROUNDS, TEAM_BATCH);
	team_end(&team);
}

void print_times(void)
{
	struct team baseline;

	add_baseline_address();
	if (pair_rank() == SERVER)
		dprintf(STDOUT_FILENO, "# %-24s %7s %9s %9s %9s %6s  %s\n", "time of an operation",
			"objects", "processes", "base us", "us", "ratio", "quartiles");
	for (int i = 0; i < NR_KINDS; i++) {
		team_start(&baseline, kinds[i], 1, BASELINE_IP, 1);
		team_grow(&baseline, 1);
		time_counts(&baseline);
		/* Stalling an endpoint takes too many messages to do it for each process. */
		if (kinds[i] != &sends)
			time_processes(&baseline);
		team_end(&baseline);
	}
}
