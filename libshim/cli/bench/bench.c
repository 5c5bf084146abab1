// SPDX-License-Identifier: MIT
/* weft bench */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "bench/collective.h"
#include "session/turn.h"

/* Unless --depth is given, the slots stay well within the default RLIMIT_MEMLOCK. */
#define DEFAULT_MEMORY (4 * MIB)

static const struct bench *const benches[] = {
	&write_bw,   &read_bw,	   &read_lat,	 &msg_lat,  &msg_rate,
	&atomic_lat, &atomic_rate, &connect_lat, &plain_bw, &local_bw,
};

static const char *const units[] = {
	[UNIT_BANDWIDTH] = "MiB/s",
	[UNIT_RATE] = "ops/s",
	[UNIT_LATENCY] = "us",
};

/* Zero stands for the default. */
struct settings {
	const char *listen;
	bool client_options;
	bool json;
	uint64_t size;
	uint64_t iters;
	unsigned int depth;
	uint64_t ns;
	uint64_t timeout_ns;
};

struct result {
	const struct bench *bench;
	double value;
};

static const struct bench *find_bench(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(benches); i++)
		if (!strcmp(benches[i]->name, name))
			return benches[i];
	return NULL;
}

static void server_start(struct run *run, const struct bench_start *start)
{
	struct session *session = run->session;
	struct bench_ready ready = {};

	run->bench = memchr(start->name, 0, sizeof(start->name)) ? find_bench(start->name) : NULL;
	run->size = le64toh(start->size);
	run->depth = le32toh(start->depth);
	if (!run->bench || run->size < BENCH_MIN_SIZE || run->size > BENCH_MAX_SIZE ||
	    !run->depth || run->depth > BENCH_MAX_DEPTH)
		session_fail(session, "the server does not have that benchmark, size or depth");
	run_alloc(run);
	if (run->bench->prepare_server)
		run->bench->prepare_server(run);
	if (!run->bench->plain)
		session_check(session,
			      weft_grant(session->ctx, run->buffer.region, 0, run->buffer.size,
					 WEFT_READ | WEFT_WRITE | WEFT_ATOMIC, &run->grant,
					 &ready.token));
	memcpy(ready.service, run->service, sizeof(ready.service));
	message_send(session, MSG_BENCH_READY, &ready, sizeof(ready));
}

static void server_run(struct session *session, const struct bench_start *start)
{
	struct run run = { .session = session };
	struct bench_count count;

	server_start(&run, start);
	for (int round = 0; round < BENCH_ROUNDS; round++) {
		run.ops = 0;
		run.bench->server(&run);
		count.ops = htole64(run.ops);
		message_send(session, MSG_BENCH_COUNT, &count, sizeof(count));
	}
	run_free(&run);
}

static void serve(const char *service)
{
	struct bench_start start;
	struct session session;
	struct server server = {
		.session = &session,
		.service = service,
		.greeting = MSG_BENCH_GREETING,
		.stall_ms = DEFAULT_STALL_MS,
	};
	uint64_t len;

	session_open(&session);
	len = turn_begin(&server);
	while (message_open(&session, session.inbox.data, len) != MSG_BENCH_QUIT) {
		message_parse(&session, session.inbox.data, len, MSG_BENCH_START, &start,
			      sizeof(start));
		server_run(&session, &start);
		session_check(&session, message_try_recv(&session, &len));
	}
	session_end(&session);
}

static unsigned int choose_depth(const struct run *run, const struct settings *settings)
{
	const struct bench *bench = run->bench;

	if (!bench->depth)
		return 1;
	if (settings->depth)
		return settings->depth;
	if (!bench->slots && bench->depth * run->size > DEFAULT_MEMORY)
		return DEFAULT_MEMORY / run->size ?: 1;
	return bench->depth;
}

static void client_start(struct run *run)
{
	struct bench_start start = { .size = htole64(run->size), .depth = htole32(run->depth) };
	struct session *session = run->session;
	struct bench_ready ready;

	run_alloc(run);
	snprintf(start.name, sizeof(start.name), "%s", run->bench->name);
	message_send(session, MSG_BENCH_START, &start, sizeof(start));
	message_recv(session, MSG_BENCH_READY, &ready, sizeof(ready));
	memcpy(run->service, ready.service, sizeof(run->service) - 1);
	if (!run->bench->plain)
		session_check(session, weft_import(session->ctx, session->endpoint, &ready.token,
						   &run->remote, NULL));
}

/* Run for a part of what @settings allow. */
static void client_round(struct run *run, const struct settings *settings, unsigned int share)
{
	run->ops = 0;
	run->max_ops = settings->iters / share ?: 1;
	run->max_ns = settings->ns / share;
	run->bench->client(run);
}

static double client_run(struct session *session, const struct bench *bench,
			 const struct settings *settings)
{
	struct run run = { .session = session, .bench = bench, .size = bench->size };
	double value;

	if (settings->size && !bench->fixed_size)
		run.size = settings->size;
	run.depth = choose_depth(&run, settings);
	client_start(&run);
	client_round(&run, settings, WARM_UP_SHARE);
	client_round(&run, settings, 1);
	value = run_result(&run);
	run_free(&run);
	return value;
}

static void print_row(const struct result *result)
{
	printf("%-12s %12.2f %s\n", result->bench->name, result->value, units[result->bench->unit]);
	fflush(stdout);
}

static void print_json(const struct result *results, size_t count)
{
	puts("[");
	for (size_t i = 0; i < count; i++)
		printf("  {\"name\": \"%s\", \"unit\": \"%s\", \"value\": %.3f}%s\n",
		       results[i].bench->name, units[results[i].bench->unit], results[i].value,
		       i + 1 < count ? "," : "");
	puts("]");
}

/* The benchmarks in @names, or all if there are none. */
static struct result *choose_benches(char **names, size_t *count)
{
	bool all = !*count;
	struct result *results;

	if (all)
		*count = ARRAY_SIZE(benches);
	results = calloc(*count, sizeof(*results));
	if (!results)
		die("out of memory");
	for (size_t i = 0; i < *count; i++) {
		results[i].bench = all ? benches[i] : find_bench(names[i]);
		if (!results[i].bench)
			usage_error("unknown benchmark '%s'", names[i]);
	}
	return results;
}

static bool on_same_node(struct session *session)
{
	struct weft_endpoint_arg info;

	session_check(session, weft_query_endpoint(session->ctx, session->endpoint, &info));
	return info.path == WEFT_PATH_LOCAL;
}

/* For a server on another node. Returns how many are left. */
static size_t drop_same_node(struct session *session, struct result *results, size_t count,
			     bool named)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		if (!results[i].bench->same_node)
			results[kept++] = results[i];
		else if (named)
			session_fail(session,
				     "%s needs the same-node path (run the server on this node, "
				     "and connect to localhost)",
				     results[i].bench->name);
	}
	return kept;
}

static void client(const char *host_service, char **names, size_t count,
		   const struct settings *settings)
{
	bool named = count;
	struct result *results = choose_benches(names, &count);
	struct session session;

	session_open(&session);
	turn_claim(&session, host_service, MSG_BENCH_GREETING, NO_INPUT, settings->timeout_ns);
	if (!on_same_node(&session))
		count = drop_same_node(&session, results, count, named);
	for (size_t i = 0; i < count; i++) {
		results[i].value = client_run(&session, results[i].bench, settings);
		if (!settings->json)
			print_row(&results[i]);
	}
	message_send(&session, MSG_BENCH_QUIT, NULL, 0);
	session_end(&session);
	if (settings->json)
		print_json(results, count);
	free(results);
}

static void set_option(struct settings *settings, int option)
{
	settings->client_options |= option != 'l';
	switch (option) {
	case 'l':
		settings->listen = optarg;
		break;
	case 'j':
		settings->json = true;
		break;
	case 's':
		settings->size = parse_number("--size", optarg, BENCH_MIN_SIZE, BENCH_MAX_SIZE);
		break;
	case 'n':
		settings->iters = parse_number("--iters", optarg, 1, UINT32_MAX);
		break;
	case 'd':
		settings->depth = parse_number("--depth", optarg, 1, BENCH_MAX_DEPTH);
		break;
	case 'S':
		settings->ns = parse_seconds("--seconds", optarg);
		break;
	case 't':
		settings->timeout_ns = parse_seconds("--timeout", optarg);
		break;
	}
}

static void parse_options(struct settings *settings, int argc, char **argv)
{
	static const struct option options[] = {
		{ "listen", required_argument, NULL, 'l' },
		{ "json", no_argument, NULL, 'j' },
		{ "size", required_argument, NULL, 's' },
		{ "iters", required_argument, NULL, 'n' },
		{ "depth", required_argument, NULL, 'd' },
		{ "seconds", required_argument, NULL, 'S' },
		{ "timeout", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int option;

	*settings = (struct settings){ .timeout_ns = DEFAULT_TIMEOUT_NS };
	while ((option = next_option(argc, argv, options)) != -1)
		set_option(settings, option);
	if (!settings->ns)
		settings->ns = settings->iters ? UINT64_MAX : NSEC_PER_SEC;
	if (!settings->iters)
		settings->iters = UINT64_MAX;
}

static int bench_main(int argc, char **argv)
{
	const struct collective *collective = argc > 1 ? find_collective(argv[1]) : NULL;
	struct settings settings;

	if (collective)
		return collective_main(collective, argc - 1, argv + 1);
	parse_options(&settings, argc, argv);
	if (settings.listen) {
		if (settings.client_options)
			usage_error("--listen takes no other option: the client chooses");
		operands(argc, argv, 0, "");
		serve(settings.listen);
	} else {
		if (optind == argc)
			usage_error("expected HOST:SERVICE, a collective, or --listen SERVICE");
		if (find_collective(argv[optind]))
			usage_error("%s comes before the options", argv[optind]);
		client(argv[optind], argv + optind + 1, argc - optind - 1, &settings);
	}
	return EXIT_SUCCESS;
}

const struct command bench_command = {
	.name = "bench",
	.summary = "measure bandwidth, latency and rates, and time collectives",
	.help = "usage: weft bench --listen SERVICE\n"
		"       weft bench [OPTION...] HOST:SERVICE [NAME...]\n"
		"       weft bench COLLECTIVE [OPTION...]  (see weft bench allreduce --help)\n"
		"\n"
		"Run the first form on one node and the second on another. Without a NAME, all of\n"
		"these run. Latencies are medians.\n"
		"\n"
		"  write_bw, read_bw  1 MiB writes or reads, 8 in flight\n"
		"  read_lat           8 B reads, one at a time\n"
		"  msg_lat            8 B ping-pong: half the round trip\n"
		"  msg_rate           64 B messages, 1024 in flight, until all are received\n"
		"  atomic_lat         fetch-add, one at a time\n"
		"  atomic_rate        fetch-add, 1024 in flight\n"
		"  connect            a new connection to a node already linked\n"
		"  plain_bw           1 MiB messages between plain pointers, 8 in flight\n"
		"  local_bw           1 MiB messages between regions, 8 in flight; only with the\n"
		"                     server on this node\n"
		"\n"
		"  --json             print one JSON list of {name, unit, value}\n"
		"  --size BYTES       of each read, write or message; may end in K, M or G\n"
		"  --depth N          requests in flight\n"
		"  --seconds SECONDS  stop each after this long (1, unless --iters is given)\n"
		"  --iters N          stop each after N operations\n"
		"  --timeout SECONDS  how long to wait for a turn with the server (60)\n",
	.run = bench_main,
};
