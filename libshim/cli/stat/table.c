// SPDX-License-Identifier: MIT
/* A snapshot as a table, in printable ASCII. */
#include <pwd.h>

#include "stat/stat.h"

#define LABEL_WIDTH 16
#define CELL " %6s"

/* Each unit's name, and how many of it make the next */
struct unit {
	const char *name;
	unsigned int next;
};

/* clang-format off */
static const struct unit counts[] = {
	{ "", 1000 }, { "k", 1000 }, { "M", 1000 }, { "G", 1000 }, { "T", 1000 }, { "P", 0 },
};
static const struct unit sizes[] = {
	{ "B", 1024 }, { "K", 1024 }, { "M", 1024 }, { "G", 1024 }, { "T", 1024 }, { "P", 0 },
};
static const struct unit times[] = {
	{ "ns", 1000 }, { "us", 1000 }, { "ms", 1000 }, { "s", 60 }, { "m", 60 }, { "h", 24 },
	{ "d", 0 },
};
/* clang-format on */

static void print_cell(FILE *out, uint64_t number, const struct unit *units)
{
	const struct unit *unit = units;
	double value = (double)number;
	char text[32];

	for (; unit->next && value >= unit->next; unit++)
		value /= unit->next;
	snprintf(text, sizeof(text), "%.*f%s", unit != units && value < 99.95, value,
		 number ? unit->name : "");
	fprintf(out, CELL, text);
}

static uint64_t total(const __u64 *by_type)
{
	uint64_t sum = 0;

	for (int i = 0; i < WEFT_STAT_TYPES; i++)
		sum += by_type[i];
	return sum;
}

static void print_counters(FILE *out, const char *label, uint32_t number,
			   const struct weft_stats *stats)
{
	char text[32];

	snprintf(text, sizeof(text), "%s %u", label, number);
	fprintf(out, "%-*s", LABEL_WIDTH, text);
	print_cell(out, total(stats->ops), counts);
	print_cell(out, total(stats->bytes), sizes);
	print_cell(out, stats->errors, counts);
	print_cell(out, stats->bandwidth, sizes);
	print_cell(out, stats->peak_bandwidth, sizes);
	print_cell(out, stats->latency_p50, times);
	print_cell(out, stats->latency_p99, times);
	print_cell(out, stats->cpu_time, times);
	print_cell(out, stats->uptime, times);
}

static void print_process(FILE *out, const struct stat_row *row)
{
	const struct passwd *user = getpwuid(row->info.uid);

	fprintf(out, "process %u", row->info.pid);
	print_name(out, " ", row->command);
	if (user)
		print_name(out, ", user ", user->pw_name);
	else
		fprintf(out, ", user %u", row->info.uid);
	fputc('\n', out);
}

static void print_endpoint(FILE *out, const struct stat_row *row)
{
	print_counters(out, "  endpoint", row->info.endpoint, &row->info.stats);
	fprintf(out, "  %s", row->info.path == WEFT_PATH_LOCAL ? "same node" : row->peer);
	print_name(out, ", service ", row->info.peer.service);
	if (row->info.link)
		fprintf(out, ", link %u", row->info.link);
	fputc('\n', out);
}

static void print_context(FILE *out, const struct stat_row *row)
{
	print_counters(out, " context", row->info.context, &row->info.stats);
	print_name(out, "  ", row->info.device);
	fputc('\n', out);
	for (size_t i = 0; i < row->parts->count; i++)
		print_endpoint(out, &row->parts->rows[i]);
}

static void print_link(FILE *out, const struct stat_row *row)
{
	print_counters(out, "link", row->info.link, &row->info.stats);
	fprintf(out, "  %s", row->peer);
	print_name(out, ", ", row->info.device);
	fputc('\n', out);
}

static void print_rail(FILE *out, const struct stat_row *row)
{
	const struct weft_rail_stats *rail = &row->info.rail_stats;
	char label[32];

	snprintf(label, sizeof(label), "rail %u.%u", row->info.link, row->info.rail);
	fprintf(out, "%-*s" CELL, LABEL_WIDTH, label, rail_state_name(rail->state));
	print_cell(out, rail->bytes, sizes);
	print_cell(out, rail->faults, counts);
	print_cell(out, rail->bandwidth, sizes);
	fprintf(out, " %5.1f%%", rail->utilization / 10.0);
	print_cell(out, rail->delay, times);
	print_cell(out, rail->window, sizes);
	fprintf(out, "  %s to %s", row->source, row->peer);
	print_name(out, ", ", row->info.device);
	fputc('\n', out);
}

static void print_links(FILE *out, const struct stat_list *links)
{
	if (!links->count)
		return;
	for (size_t i = 0; i < links->count; i++)
		print_link(out, &links->rows[i]);
	fprintf(out, "%*s" CELL CELL CELL CELL CELL CELL CELL "  WHERE\n", LABEL_WIDTH, "", "STATE",
		"BYTES", "FAULTS", "EST/s", "BUSY", "DELAY", "WINDOW");
	for (const struct stat_row *link = links->rows; link < links->rows + links->count; link++)
		for (size_t i = 0; i < link->parts->count; i++)
			print_rail(out, &link->parts->rows[i]);
}

void stat_print_table(FILE *out, const struct snapshot *snapshot)
{
	const struct stat_list *contexts = snapshot->contexts;

	fprintf(out, "%*s" CELL CELL CELL CELL CELL CELL CELL CELL CELL "  WHERE\n", LABEL_WIDTH,
		"", "OPS", "BYTES", "ERRORS", "NOW/s", "PEAK/s", "P50", "P99", "CPU", "UPTIME");
	if (!contexts->count)
		fputs("no process that you may see is using weft\n", out);
	for (size_t i = 0; i < contexts->count; i++) {
		if (starts_process(contexts, i))
			print_process(out, &contexts->rows[i]);
		print_context(out, &contexts->rows[i]);
	}
	print_links(out, snapshot->links);
}
