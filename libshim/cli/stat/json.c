// SPDX-License-Identifier: MIT
/* A snapshot as one line of JSON. */
#include "config/config.h"
#include "stat/stat.h"

static void print_by_type(const char *key, const __u64 *counts)
{
	static const char *const types[] = {
		[WEFT_STAT_OTHER] = "other",
		[WEFT_STAT_READ] = "read",
		[WEFT_STAT_WRITE] = "write",
		[WEFT_STAT_SEND] = "send",
		[WEFT_STAT_RECV] = "recv",
		[WEFT_STAT_ATOMIC] = "atomic",
		[WEFT_STAT_COLLECTIVE] = "collective",
	};

	printf(", \"%s\": {", key);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		printf("%s\"%s\": %llu", i ? ", " : "", types[i], counts[i]);
	putchar('}');
}

static void print_counters(const struct stat_row *row)
{
	const struct weft_stats *stats = &row->info.stats;

	print_json_text(", \"device\": ", row->info.device);
	print_by_type("ops", stats->ops);
	print_by_type("bytes", stats->bytes);
	printf(", \"errors\": %llu, \"retries\": %llu", stats->errors, stats->retries);
	printf(", \"latency_ns\": {\"mean\": %llu, \"p50\": %llu, \"p90\": %llu, \"p99\": %llu, "
	       "\"max\": %llu}",
	       stats->latency_mean, stats->latency_p50, stats->latency_p90, stats->latency_p99,
	       stats->latency_max);
	printf(", \"bandwidth\": %llu, \"peak_bandwidth\": %llu", stats->bandwidth,
	       stats->peak_bandwidth);
	printf(", \"uptime_ns\": %llu, \"cpu_time_ns\": %llu", stats->uptime, stats->cpu_time);
}

static void print_endpoint(const struct stat_row *row)
{
	bool local = row->info.path == WEFT_PATH_LOCAL;

	printf("{\"endpoint\": %u, \"path\": \"%s\"", row->info.endpoint, local ? "local" : "rdma");
	if (row->info.link)
		printf(", \"link\": %u", row->info.link);
	else
		fputs(", \"link\": null", stdout);
	print_json_text(", \"peer\": ", row->peer);
	print_json_text(", \"service\": ", row->info.peer.service);
	print_counters(row);
	putchar('}');
}

static void print_rail(const struct stat_row *row)
{
	const struct weft_rail_stats *rail = &row->info.rail_stats;

	printf("{\"rail\": %u", row->info.rail);
	print_json_text(", \"state\": ", rail_state_name(rail->state));
	print_json_text(", \"device\": ", row->info.device);
	print_json_text(", \"source\": ", row->source);
	print_json_text(", \"peer\": ", row->peer);
	printf(", \"estimated_bandwidth\": %llu, \"delay_ns\": %llu, \"utilization\": %.3f",
	       rail->bandwidth, rail->delay, rail->utilization / 1000.0);
	printf(", \"window\": %llu, \"bytes\": %llu, \"faults\": %llu}", rail->window, rail->bytes,
	       rail->faults);
}

static void print_list(const char *key, const struct stat_list *list,
		       void (*print)(const struct stat_row *row))
{
	printf(", \"%s\": [", key);
	for (size_t i = 0; i < list->count; i++) {
		fputs(i ? ", " : "", stdout);
		print(&list->rows[i]);
	}
	putchar(']');
}

static void print_link(const struct stat_row *row)
{
	printf("{\"link\": %u", row->info.link);
	print_json_text(", \"peer\": ", row->peer);
	print_counters(row);
	print_list("rails", row->parts, print_rail);
	putchar('}');
}

static void print_context(const struct stat_row *row)
{
	const struct keyword *class = weft_find_value(weft_service_classes,
						      row->info.service_class);

	printf("{\"context\": %u", row->info.context);
	print_json_text(", \"service_class\": ", class ? class->name : NULL);
	print_counters(row);
	print_list("endpoints", row->parts, print_endpoint);
	putchar('}');
}

/* Returns the index of the next process's first context. */
static size_t print_process(const struct stat_list *contexts, size_t index)
{
	const struct stat_row *first = &contexts->rows[index];

	printf("{\"pid\": %u, \"uid\": %u, \"command\": ", first->info.pid, first->info.uid);
	print_json_string(first->command);
	fputs(", \"contexts\": [", stdout);
	print_context(first);
	while (++index < contexts->count && !starts_process(contexts, index)) {
		fputs(", ", stdout);
		print_context(&contexts->rows[index]);
	}
	fputs("]}", stdout);
	return index;
}

void stat_print_json(const struct snapshot *snapshot)
{
	fputs("{\"processes\": [", stdout);
	for (size_t i = 0; i < snapshot->contexts->count;) {
		fputs(i ? ", " : "", stdout);
		i = print_process(snapshot->contexts, i);
	}
	putchar(']');
	print_list("links", snapshot->links, print_link);
	puts("}");
}
