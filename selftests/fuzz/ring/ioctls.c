// SPDX-License-Identifier: GPL-2.0
/* A valid call of each ioctl. */
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stddef.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "fuzz.h"

#define DMABUF_SIZE (64 * KIB)

static unsigned int any_rights(void)
{
	return !turn.earnest && one_in(4) ? below(ALL_RIGHTS + 1) : ALL_RIGHTS;
}

/* Unless in earnest, one of a few, so that they collide. */
static void any_name(char name[WEFT_NAME_SIZE])
{
	static atomic_uint serial = 4;

	snprintf(name, WEFT_NAME_SIZE, "fuzz-%u", turn.earnest || one_in(2) ? serial++ : below(4));
}

static struct object *add_region(struct context *context, uint32_t handle, uint64_t len)
{
	return object_add(WEFT_KIND_REGION,
			  &(struct object){ .context = context, .handle = handle, .len = len });
}

struct object *make_region(struct context *context)
{
	struct weft_register_arg arg = ARG(weft_register_arg, .rights = any_rights());

	arg.len = turn.earnest || one_in(2) ? ONE_OF(12, 48, 48, 48, 320) * KIB : any_length();
	arg.addr = any_pointer(arg.len);
	if (!control_twisted(context, WEFT_IOC_REGISTER, &arg))
		return NULL;
	return add_region(context, arg.handle, arg.len);
}

static int new_dmabuf(void)
{
	int memfd = memfd_create("fuzz", MFD_ALLOW_SEALING), fd;
	struct udmabuf_create create = { .memfd = memfd, .size = DMABUF_SIZE };

	MUST(memfd >= 0 && !ftruncate(memfd, DMABUF_SIZE));
	MUST(!fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK));
	fd = ioctl(files.udmabuf, UDMABUF_CREATE, &create);
	MUST(fd >= 0);
	close(memfd);
	return fd;
}

static void run_dmabuf(void)
{
	struct context *context = any_context();
	int fd = files.udmabuf < 0 ? -1 : new_dmabuf();
	struct weft_dmabuf_arg arg = ARG(weft_dmabuf_arg, .fd = fd, .rights = any_rights());

	arg.offset = ONE_OF(0, 0, 8, PAGE, PAGE + 1);
	arg.len = DMABUF_SIZE - arg.offset - ONE_OF(0, 1, PAGE);
	if (control_twisted(context, WEFT_IOC_DMABUF, &arg))
		add_region(context, arg.handle, arg.len);
	if (fd >= 0)
		close(fd);
}

static void narrow_grant(struct weft_grant_arg *arg, struct context *context)
{
	struct object *endpoint = one_in(6) ? pick(WEFT_KIND_ENDPOINT, context) : NULL;

	if (one_in(2)) {
		arg->offset = below(arg->len) & ~7U;
		arg->len = 1 + below(arg->len - arg->offset);
	}
	if (one_in(4))
		arg->expires = now_ns() + ONE_OF(0, 5, 50, 500) * NSEC_PER_MSEC;
	arg->endpoint = endpoint ? endpoint->handle : 0;
}

struct object *make_grant(struct context *context)
{
	struct weft_grant_arg arg = ARG(weft_grant_arg, .rights = any_rights());
	struct object *region = need(WEFT_KIND_REGION, context), made = { .context = context };

	if (!region)
		return NULL;
	arg.region = region->handle;
	arg.len = region->len;
	if (!one_in(8))
		any_name(arg.name);
	if (!turn.earnest)
		narrow_grant(&arg, context);
	if (!control_twisted(context, WEFT_IOC_GRANT, &arg))
		return NULL;
	made.handle = arg.handle;
	made.token = arg.token;
	memcpy(made.name, arg.name, sizeof(made.name));
	return object_add(WEFT_KIND_GRANT, &made);
}

struct object *make_listener(struct context *context, unsigned int flags)
{
	struct weft_listen_arg arg = ARG(weft_listen_arg, .arg.flags = flags, .backlog = below(3));
	struct object made = { .context = context };

	any_name(arg.service);
	arg.key_len = one_in(4) ? 1 + below(WEFT_MAX_KEY_SIZE) : 0;
	memcpy(arg.key, arg.service, arg.key_len);
	made.key_len = arg.key_len;
	if (!control_twisted(context, WEFT_IOC_LISTEN, &arg))
		return NULL;
	made.handle = arg.handle;
	memcpy(made.name, arg.service, sizeof(made.name));
	return object_add(WEFT_KIND_LISTENER, &made);
}

struct object *make_blob(struct context *context, unsigned int flags)
{
	struct weft_blob_arg arg = ARG(weft_blob_arg, .arg.flags = flags);
	struct object made = { .context = context };

	if (!control_twisted(context, WEFT_IOC_BLOB, &arg))
		return NULL;
	made.handle = arg.handle;
	made.blob = arg.blob;
	return object_add(KIND_BLOB, &made);
}

/* The module believes what it is told of the ranks' nodes, so plans for several are reached. */
static bool connect_ranks(struct context **ranks, unsigned int size,
			  struct weft_member members[SEATS][SEATS])
{
	bool earnest = turn.earnest, connected = true;
	struct object *ends[2];

	turn.earnest = true;
	for (unsigned int a = 0; a < size; a++) {
		uint64_t node = below(size);

		ranks[a] = seat(a);
		for (unsigned int b = 0; b < size; b++)
			members[b][a].node = node;
		for (unsigned int b = 0; connected && b < a; b++) {
			connected = connect_ends(ranks[a], ranks[b], true, ends);
			members[a][b].endpoint = connected ? ends[0]->handle : 0;
			members[b][a].endpoint = connected ? ends[1]->handle : 0;
		}
	}
	turn.earnest = earnest;
	return connected;
}

static struct object *join(struct context *context, struct weft_member *members, uint32_t rank,
			   uint32_t size)
{
	struct weft_group_arg arg = ARG(weft_group_arg, .rank = rank, .size = size);
	struct object made = { .context = context, .rank = rank, .ranks = size };

	twist_bytes(members, size * sizeof(*members));
	arg.members = note(members, size * sizeof(*members));
	if (!control_twisted(context, WEFT_IOC_GROUP, &arg))
		return NULL;
	made.handle = arg.handle;
	/* Until all ranks are there */
	made.gone = true;
	return object_add(WEFT_KIND_GROUP, &made);
}

struct object *make_group(void)
{
	unsigned int size = one_in(8) ? 1 : 2 + below(SEATS - 1);
	struct weft_member members[SEATS][SEATS] = { 0 };
	struct object *made[SEATS] = { 0 };
	struct context *ranks[SEATS];

	if (!connect_ranks(ranks, size, members))
		return NULL;
	for (unsigned int rank = 0; rank < size; rank++) {
		made[rank] = join(ranks[rank], members[rank], rank, size);
		if (!made[rank])
			return NULL;
	}
	for (unsigned int rank = 0; rank < size; rank++)
		made[rank]->peer = made[(rank + 1) % size];
	for (unsigned int rank = 0; rank < size; rank++)
		made[rank]->gone = false;
	return made[0];
}

void lend(struct context *context)
{
	context->lends = control(context, WEFT_IOC_LEND, &ARG(weft_lend_arg, .quota = MIB));
}

static void run_lend(void)
{
	struct weft_lend_arg arg = ARG(weft_lend_arg, .quota = ONE_OF(0, PAGE, MIB, MIB, GIB));

	arg.max_ms = ONE_OF(0, 0, 10, 1000);
	control_twisted(any_context(), WEFT_IOC_LEND, &arg);
}

static void run_query(void)
{
	control_twisted(any_context(), WEFT_IOC_QUERY, &ARG(weft_query_arg));
}

static void run_device(void)
{
	struct weft_device_arg arg = ARG(weft_device_arg, .index = below(2));

	control_twisted(any_context(), WEFT_IOC_DEVICE, &arg);
}

static void run_setup(void)
{
	if (one_in(4))
		control_twisted(any_context(), WEFT_IOC_SETUP, &ARG(weft_setup_arg));
	else
		replace_seat(below(SEATS));
}

static void run_enter(void)
{
	struct context *context = any_context();

	control_twisted(context, WEFT_IOC_ENTER, &ARG(weft_enter_arg, .min_complete = below(3)));
	reap(context);
}

static void run_cancel(void)
{
	struct weft_cancel_arg arg = ARG(weft_cancel_arg);
	struct context *context;

	arg.user_data = recent_request(&context);
	if (one_in(6))
		arg = ARG(weft_cancel_arg, .arg.flags = WEFT_CANCEL_ALL);
	control_twisted(context, WEFT_IOC_CANCEL, &arg);
}

static void run_eventfd(void)
{
	int fd = one_in(4) ? -1 : eventfd(0, EFD_NONBLOCK);

	control_twisted(any_context(), WEFT_IOC_EVENTFD, &ARG(weft_eventfd_arg, .fd = fd));
	if (fd >= 0)
		close(fd);
}

static void run_register(void)
{
	make_region(any_context());
}

static void run_grant(void)
{
	make_grant(any_context());
}

static void run_listen(void)
{
	struct context *context = any_context();

	make_listener(context, one_in(4) ? WEFT_LISTEN_PRIVATE : 0);
}

static void run_blob(void)
{
	struct context *context = any_context();

	make_blob(context, one_in(4) ? WEFT_LISTEN_PRIVATE : 0);
}

static void run_group(void)
{
	make_group();
}

static void run_endpoint(void)
{
	struct object *endpoint = need(WEFT_KIND_ENDPOINT, NULL);

	if (endpoint)
		control_twisted(endpoint->context, WEFT_IOC_ENDPOINT,
				&ARG(weft_endpoint_arg, .handle = endpoint->handle));
}

static void run_credentials(void)
{
	struct object *endpoint = need(WEFT_KIND_ENDPOINT, NULL);

	if (endpoint)
		control_twisted(endpoint->context, WEFT_IOC_CREDENTIALS,
				&ARG(weft_credentials_arg, .handle = endpoint->handle));
}

static void run_group_state(void)
{
	struct object *group = need(WEFT_KIND_GROUP, NULL);

	if (group)
		control_twisted(group->context, WEFT_IOC_GROUP_STATE,
				&ARG(weft_group_state_arg, .handle = group->handle));
}

static void run_find(void)
{
	struct object *endpoint = need(WEFT_KIND_ENDPOINT, NULL), *blob;
	struct weft_endpoint_arg info = ARG(weft_endpoint_arg);
	struct weft_find_arg arg = ARG(weft_find_arg);

	if (!endpoint)
		return;
	info.handle = endpoint->handle;
	blob = pick(KIND_BLOB, (far_end(endpoint) ?: endpoint)->context);
	if (blob && one_in(2)) {
		arg.arg.flags = WEFT_FIND_BLOB;
		arg.blob = twisted_blob(&blob->blob);
	} else if (control(endpoint->context, WEFT_IOC_ENDPOINT, &info)) {
		arg.address = info.peer;
	}
	control_twisted(endpoint->context, WEFT_IOC_FIND, &arg);
}

static void run_stats(void)
{
	struct weft_stats_arg arg = ARG(weft_stats_arg, .scope = WEFT_SCOPE_CONTEXT);
	struct object *endpoint = one_in(2) ? pick(WEFT_KIND_ENDPOINT, NULL) : NULL;

	arg.arg.flags = one_in(3) ? WEFT_STATS_NEXT : 0;
	if (endpoint) {
		arg.scope = one_in(8) ? ONE_OF(WEFT_SCOPE_LINK, WEFT_SCOPE_RAIL) :
					WEFT_SCOPE_ENDPOINT;
		arg.endpoint = endpoint->handle;
	}
	control_twisted(endpoint ? endpoint->context : any_context(), WEFT_IOC_STATS, &arg);
}

static void run_end(void)
{
	struct context *context = any_context();

	if (control_twisted(context, WEFT_IOC_END, &ARG(weft_end_arg)))
		context->ended = true;
}

#define ROW(command, name, weight, ...)                                     \
	[_IOC_NR(WEFT_IOC_##command)] = { { "IOC_" #command, weight },      \
					  sizeof(struct weft_##name##_arg), \
					  .run = run_##name,                \
					  __VA_ARGS__ }
#define BETWEEN(type, first, next) offsetof(struct type, first), offsetof(struct type, next)

const struct ioctl_row ioctls[] = {
	ROW(QUERY, query, 1),
	ROW(DEVICE, device, 2),
	ROW(SETUP, setup, 3),
	ROW(ENTER, enter, 20),
	ROW(CANCEL, cancel, 16),
	ROW(EVENTFD, eventfd, 3),
	ROW(REGISTER, register, 10),
	ROW(GRANT, grant, 12, BETWEEN(weft_grant_arg, token, expires)),
	ROW(LISTEN, listen, 4),
	ROW(ENDPOINT, endpoint, 3),
	ROW(DMABUF, dmabuf, 5),
	ROW(LEND, lend, 3),
	ROW(BLOB, blob, 3, offsetof(struct weft_blob_arg, blob), sizeof(struct weft_blob_arg)),
	ROW(FIND, find, 4),
	ROW(STATS, stats, 6),
	ROW(END, end, 2),
	ROW(GROUP, group, 4),
	ROW(CREDENTIALS, credentials, 2),
	ROW(GROUP_STATE, group_state, 2),
};

const unsigned int nr_ioctls = COUNT(ioctls);
