// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <sys/param.h>

#include "flow.h"

/* Less says nothing about shares. */
#define LEAST_CONTEST (2 * MIB)

struct flow *new_flow(void)
{
	struct flow *flow = mmap(NULL, sizeof(*flow), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	MUST(flow != MAP_FAILED);
	return flow;
}

void flow_add(struct flow *flow, weft_handle remote)
{
	if (!flow->nr_remotes) {
		flow->ctx = ctx;
		flow->source = new_area(FLOW_WRITE);
	}
	flow->remotes[flow->nr_remotes++] = remote;
}

void flow_start(struct flow *flow, enum weft_priority priority, size_t bytes)
{
	ctx = flow->ctx;
	flow->writes = bytes / FLOW_WRITE;
	if (flow->writes > FLOW_MAX_WRITES)
		FAIL("%zu bytes are too many for a flow", bytes);
	for (unsigned int i = 0; i < flow->writes; i++) {
		weft_handle remote = flow->remotes[i % flow->nr_remotes];

		QUEUE((uintptr_t)flow, write, remote, 0, whole(&flow->source))->priority = priority;
		/* Before the ring is full */
		if (i % 128 == 127)
			OK(weft_submit(ctx));
	}
	OK(weft_submit(ctx));
	flow->start = now_ns();
}

void flow_finish(struct flow *flow)
{
	ctx = flow->ctx;
	for (unsigned int i = 0; i < flow->writes; i++)
		flow->times[i] = SUCCEEDS((uintptr_t)flow).time;
}

uint64_t flow_end(const struct flow *flow)
{
	return flow->times[flow->writes - 1];
}

size_t flow_bytes_between(const struct flow *flow, uint64_t from, uint64_t to)
{
	size_t bytes = 0;

	for (unsigned int i = 0; i < flow->writes; i++)
		bytes += flow->times[i] > from && flow->times[i] <= to ? FLOW_WRITE : 0;
	return bytes;
}

unsigned int flow_share(const struct flow *flow, const struct flow *rival)
{
	uint64_t from = MAX(flow->start, rival->start), to = MIN(flow_end(flow), flow_end(rival));
	size_t own = flow_bytes_between(flow, from, to);
	size_t all = own + flow_bytes_between(rival, from, to);

	if (all < LEAST_CONTEST)
		FAIL("the flows met for only %zu bytes", all);
	return 100 * own / all;
}
