// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/mman.h>

#include "node.h"
#include "pair.h"
#include "steps.h"

/* Untouched bytes that are checked on both sides of a transfer */
#define MARGIN 64
#define CGROUPS "/sys/fs/cgroup"
#define CGROUP CGROUPS "/selftest"

struct weft_buf patterned(size_t len, uint64_t seed)
{
	uint8_t *data = map_memory(len + 1);

	fill(data, len, seed);
	return weft_ptr(data, len);
}

struct weft_buf area_part(const struct area *area, size_t offset, size_t len, bool pointer)
{
	return pointer ? weft_ptr(area->data + offset, len) : weft_in(area->region, offset, len);
}

static void check_and_unmap(uint8_t *data, size_t len, size_t received, uint64_t seed)
{
	if (received != len || !has_pattern(data, len, seed))
		FAIL("expected %zu bytes of pattern %zu, got %zu", len, (size_t)seed, received);
	munmap(data, len + 1);
}

void expect_message(weft_handle endpoint, size_t len, uint64_t seed)
{
	uint8_t *data = map_memory(len + 1);
	uint64_t received;

	OK(weft_recv(ctx, endpoint, weft_ptr(data, len), &received));
	check_and_unmap(data, len, received, seed);
}

void expect_stream(weft_handle endpoint, size_t len, uint64_t seed)
{
	uint8_t *data = map_memory(len + 1);
	uint64_t received;

	OK(weft_stream_recv(ctx, endpoint, weft_ptr(data, len), WEFT_SQE_WAITALL, &received));
	check_and_unmap(data, len, received, seed);
}

void paint(uint8_t *at, size_t len)
{
	memset(at - MARGIN, CANARY, MARGIN + len + MARGIN);
}

bool has_landed(const uint8_t *at, size_t len, uint64_t seed)
{
	return has_pattern(at, len, seed) && all_bytes(at - MARGIN, MARGIN, CANARY) &&
	       all_bytes(at + len, MARGIN, CANARY);
}

void publish(struct area *area, const char *name, unsigned int rights)
{
	const struct weft_window window = {
		.size = sizeof(window),
		.region = area->region,
		.len = area->len,
		.rights = rights,
		.name = name,
	};

	OK(weft_grant_window(ctx, &window, &area->grant, &area->token));
}

weft_handle look_up(weft_handle endpoint, const char *name)
{
	weft_handle remote;

	OK(weft_lookup(ctx, endpoint, name, &remote, NULL));
	return remote;
}

struct ends connect_self(const char *host)
{
	char service[WEFT_NAME_SIZE], address[2 * WEFT_NAME_SIZE];
	weft_handle listener;
	struct ends ends;

	snprintf(service, sizeof(service), "self-%d", getpid());
	snprintf(address, sizeof(address), "%s:%s", host, service);
	OK(weft_listen(ctx, service, &listener));
	OK(weft_connect(ctx, address, &ends.dialled));
	OK(weft_accept(ctx, listener, &ends.accepted));
	OK(weft_close(ctx, listener));
	return ends;
}

unsigned int path_of(weft_handle endpoint)
{
	struct weft_endpoint_arg info = { .arg.size = sizeof(info) };

	OK(weft_query_endpoint(ctx, endpoint, &info));
	return info.path;
}

struct weft_group *join_pair(void)
{
	struct weft_group *both;

	OK(weft_join_at(ctx, "node0:" SERVICE, pair_rank(), 2, &both));
	return both;
}

void flush_link(void)
{
	exchange(connect_pair(), 0);
	pair_barrier();
}

void admit_other_users(void)
{
	MUST(!setenv("WEFT_ACCESS", "anyone", 1));
	renew_context();
}

void become_user(size_t memlock)
{
	drop_privileges(memlock);
	renew_context();
}

void reopen_in_cgroup(void)
{
	undo_later("rmdir " CGROUP);
	shell("echo +memory >" CGROUPS "/cgroup.subtree_control && mkdir " CGROUP);
	shell("echo %d >" CGROUP "/cgroup.procs", getpid());
	renew_context();
	/* The context keeps its cgroup. */
	shell("echo %d >" CGROUPS "/cgroup.procs", getpid());
}

long cgroup_bytes(void)
{
	return file_number(CGROUP "/memory.current", "");
}

void fill_cgroup(void)
{
	shell("cd " CGROUP "; echo 1G 2>&- >memory.reclaim; cat memory.current >memory.max");
}

void free_cgroup(void)
{
	shell("echo max >" CGROUP "/memory.max");
}

void while_stopped(void (*owner)(void), void (*peer)(void))
{
	pid_t child;

	if (pair_rank()) {
		ep = connect_pair();
		pair_barrier();
		peer();
		pair_barrier();
		return;
	}
	child = spawn();
	if (!child) {
		ctx = new_context();
		ep = connect_pair();
		owner();
		_exit(0);
	}
	await_stop(child);
	pair_barrier();
	pair_barrier();
	kill(child, SIGCONT);
	if (child_status(child))
		FAIL("the process that was stopped has failed");
}
