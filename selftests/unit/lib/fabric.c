// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "fabric.h"

#define FABRIC_EAGER 8000
#define PENDING (-1) /* in place of a reason */

struct fabric fabric;
__thread struct process *self;

static void wake(struct process *process)
{
	if (!process || !process->asleep)
		return;
	process->asleep = false;
	fabric.running++;
	pthread_cond_signal(&process->wake);
}

static void stop_running(void)
{
	struct process *first = NULL;

	if (--fabric.running)
		return;
	for (struct process *p = fabric.processes; p < fabric.processes + FABRIC_PROCESSES; p++)
		if (p->asleep && (!first || p->alarm < first->alarm))
			first = p;
	if (!first)
		return;
	if (first->alarm == UINT64_MAX)
		abort();
	fabric.now = MAX(fabric.now, first->alarm);
	wake(first);
}

/* Returns false for a signal. */
static bool doze(uint64_t until)
{
	if (self->signal_at && fabric.now >= self->signal_at) {
		self->signal_at = 0;
		return false;
	}
	self->alarm = MIN(until, self->signal_at ?: UINT64_MAX);
	self->asleep = true;
	stop_running();
	while (self->asleep)
		pthread_cond_wait(&self->wake, &fabric.lock);
	return true;
}

static uint32_t object_new(struct process *owner, enum weft_kind kind, bool private)
{
	if (++fabric.last == FABRIC_OBJECTS)
		abort();
	fabric.objects[fabric.last] = (struct object){ owner, kind, private, .next = fabric.last };
	fabric.objects[fabric.last].node = owner->node;
	return fabric.last;
}

void endpoint_lose(uint32_t handle, uint16_t reason)
{
	struct object *endpoint = &fabric.objects[handle];
	struct object *group = &fabric.objects[endpoint->holder];

	endpoint->ended = endpoint->ended ?: reason;
	if (group->kind == WEFT_KIND_GROUP && !group->ended) {
		group->ended = reason;
		while (group->members[group->failed].endpoint != handle)
			group->failed++;
	}
	wake(endpoint->owner);
}

static void object_end(struct object *object, uint16_t reason)
{
	object->owner = NULL;
	endpoint_lose(object->peer, reason);
}

static void object_close(uint32_t handle, uint16_t reason)
{
	for (uint32_t i = 1; fabric.objects[handle].kind != WEFT_KIND_ENDPOINT && i <= fabric.last;
	     i++)
		if (fabric.objects[i].holder == handle)
			object_end(&fabric.objects[i], reason);
	object_end(&fabric.objects[handle], reason);
}

/* A handle that is not the caller's is a bug, even if the module would only refuse it. */
static struct object *object_get(uint32_t handle)
{
	if (fabric.objects[handle].owner != self || fabric.objects[handle].holder)
		abort();
	return &fabric.objects[handle];
}

/* The caller's own user's, if there is one */
static uint32_t listener_find(const char *service)
{
	uint32_t found = 0;

	for (uint32_t i = 1; i <= fabric.last; i++) {
		const struct object *object = &fabric.objects[i];

		if (object->owner && !strcmp(object->service, service) &&
		    (!found || object->owner->user == self->user))
			found = i;
	}
	return found;
}

static bool node_listens(unsigned int node)
{
	for (const struct object *o = fabric.objects; o <= fabric.objects + fabric.last; o++)
		if (o->owner && o->kind == WEFT_KIND_LISTENER && o->node == node)
			return true;
	return false;
}

static bool cut_between(unsigned int node, unsigned int other)
{
	return (fabric.cut_off >> node ^ fabric.cut_off >> other) & 1;
}

/* A blob is its listener's name, with the node in its last byte. */
static int reach_node(const struct weft_blob *blob)
{
	unsigned int node = blob->bytes[sizeof(blob->bytes) - 1];

	if (cut_between(self->node, node))
		return fabric.cut_reason;
	return node == self->node || node_listens(node) ? WEFT_OK : WEFT_R_NO_LISTENER;
}

static int do_connect(struct request *req, const char *service)
{
	uint32_t listener = listener_find(service), ours, theirs;
	struct object *objects = fabric.objects;

	if (!listener)
		return WEFT_R_NO_SERVICE;
	if (req->sqe.opcode == WEFT_OP_CONNECT && objects[listener].owner->user != self->user) {
		req->cqe.status.detail[2] = WEFT_OWNER_OTHER | objects[listener].owner->user;
		return fabric.refusal ?: WEFT_R_OTHER_USER;
	}
	ours = object_new(self, WEFT_KIND_ENDPOINT, req->sqe.flags & WEFT_SQE_PRIVATE);
	theirs = object_new(objects[listener].owner, WEFT_KIND_ENDPOINT, objects[listener].private);
	objects[ours].peer = theirs;
	objects[theirs].peer = ours;
	objects[theirs].holder = listener;
	wake(objects[listener].owner);
	req->cqe.value = ours;
	return WEFT_OK;
}

static int do_accept(struct request *req, struct object *listener)
{
	for (; listener->next <= fabric.last; listener->next++) {
		if (fabric.objects[listener->next].holder == req->sqe.handle) {
			fabric.objects[listener->next].holder = 0;
			req->cqe.value = listener->next;
			return WEFT_OK;
		}
	}
	return PENDING;
}

static void post(struct object *endpoint, const struct weft_sqe *sqe)
{
	struct object *peer = &fabric.objects[endpoint->peer];
	struct message message = { (void *)(uintptr_t)sqe->addr, sqe->len, sqe->tag };

	if (peer->held == FABRIC_DEPTH)
		abort();
	if (sqe->len && sqe->len <= FABRIC_EAGER)
		message.data = memcpy(malloc(sqe->len), message.data, sqe->len);
	peer->inbox[peer->held++] = message;
	wake(peer->owner);
}

static struct message take(struct object *endpoint, void *to, uint64_t room)
{
	struct message message = endpoint->inbox[0];

	memmove(endpoint->inbox, endpoint->inbox + 1, --endpoint->held * sizeof(message));
	if (MIN(room, message.len))
		memcpy(to, message.data, MIN(room, message.len));
	if (message.len && message.len <= FABRIC_EAGER)
		free(message.data);
	wake(fabric.objects[endpoint->peer].owner);
	return message;
}

static int do_send(struct request *req, struct object *endpoint)
{
	if (!req->started && !endpoint->ended)
		post(endpoint, &req->sqe);
	else if (!req->started)
		return endpoint->ended;
	if (req->sqe.len <= FABRIC_EAGER || !fabric.objects[endpoint->peer].held)
		return WEFT_OK;
	return endpoint->ended ?: PENDING;
}

static int do_recv(struct request *req, struct object *endpoint)
{
	struct message message;

	if (!endpoint->held)
		return endpoint->ended ?: PENDING;
	message = take(endpoint, (void *)(uintptr_t)req->sqe.addr, req->sqe.len);
	req->cqe.tag = message.tag;
	req->cqe.len = MIN(message.len, req->sqe.len);
	req->cqe.extra = message.len;
	req->cqe.flags = req->cqe.len < message.len ? WEFT_CQE_TRUNCATED : 0;
	return WEFT_OK;
}

/* A collective is a message from each rank to each other. This waits until all are here. */
static int exchange(struct request *req, const struct object *group)
{
	int reason = WEFT_OK;

	for (uint32_t rank = 0; rank < group->size; rank++) {
		uint32_t handle = group->members[rank].endpoint;
		struct object *endpoint = &fabric.objects[handle];

		if (handle && !req->started)
			post(endpoint, &req->sqe);
		if (handle && !endpoint->held && endpoint->ended) {
			req->cqe.status.detail[0] = rank;
			req->cqe.status.detail[1] = endpoint->ended;
			reason = WEFT_R_RANK_FAILED;
		} else if (handle && !endpoint->held && !reason) {
			reason = PENDING;
		}
	}
	return reason;
}

/* A barrier's messages are empty. */
static int do_all_gather(struct request *req, const struct object *group)
{
	char *out = (char *)(uintptr_t)req->sqe.out_addr;
	int reason = exchange(req, group);

	for (uint32_t rank = 0; rank < group->size && !reason; rank++, out += req->sqe.len) {
		if (group->members[rank].endpoint)
			take(&fabric.objects[group->members[rank].endpoint], out, req->sqe.len);
		else if (req->sqe.len)
			memcpy(out, (void *)(uintptr_t)req->sqe.addr, req->sqe.len);
	}
	return reason;
}

/* Only the OR of bytes, in place */
static int do_all_reduce(struct request *req, const struct object *group)
{
	uint8_t *out = (uint8_t *)(uintptr_t)req->sqe.out_addr, part[FABRIC_EAGER];
	int reason = exchange(req, group);

	if (req->sqe.reduction != WEFT_OR || req->sqe.addr != req->sqe.out_addr)
		abort();
	for (uint32_t rank = 0; rank < group->size && !reason; rank++) {
		uint32_t handle = group->members[rank].endpoint;
		uint64_t len = handle ? take(&fabric.objects[handle], part, sizeof(part)).len : 0;

		while (len--)
			out[len] |= part[len];
	}
	if (reason || !self->loses_result)
		return reason;
	self->loses_result = false;
	return WEFT_R_RANK_FAILED;
}

static int attempt(struct request *req)
{
	const void *arg = (void *)(uintptr_t)req->sqe.addr;

	if (req->sqe.deadline && fabric.now >= req->sqe.deadline)
		return WEFT_R_DEADLINE;
	switch (req->sqe.opcode) {
	case WEFT_OP_NOP:
		return WEFT_OK;
	case WEFT_OP_CLOSE:
		object_close(object_get(req->sqe.handle) - fabric.objects, WEFT_R_PEER_CLOSED);
		return WEFT_OK;
	case WEFT_OP_CONNECT:
		return do_connect(req, ((const struct weft_address *)arg)->service);
	case WEFT_OP_CONNECT_BLOB:
		return reach_node(arg) ?: do_connect(req, arg);
	case WEFT_OP_ACCEPT:
		return do_accept(req, object_get(req->sqe.handle));
	case WEFT_OP_WATCH:
		return object_get(req->sqe.handle)->ended ?: PENDING;
	case WEFT_OP_SEND:
		return do_send(req, object_get(req->sqe.handle));
	case WEFT_OP_RECV:
		return do_recv(req, object_get(req->sqe.handle));
	case WEFT_OP_BARRIER:
	case WEFT_OP_ALL_GATHER:
		return do_all_gather(req, object_get(req->sqe.handle));
	case WEFT_OP_ALL_REDUCE:
		return do_all_reduce(req, object_get(req->sqe.handle));
	default:
		abort();
	}
}

static int errno_of(int reason)
{
	switch (reason) {
	case WEFT_OK:
		return 0;
	case WEFT_R_DEADLINE:
		return ETIMEDOUT;
	case WEFT_R_INTERRUPTED:
		return EINTR;
	case WEFT_R_SERVICE_IN_USE:
		return EADDRINUSE;
	case WEFT_R_RANK_FAILED:
		return ECONNRESET;
	default:
		return EIO;
	}
}

static void complete(struct request *req, int reason)
{
	struct weft_cqe *cqes = (void *)self->rings + self->setup.cq_offset;

	req->cqe.user_data = req->sqe.user_data;
	req->cqe.opcode = req->sqe.opcode;
	req->cqe.status.error = -errno_of(reason);
	req->cqe.status.reason = reason;
	req->cqe.status.outcome = reason ? WEFT_NO_EFFECT : WEFT_DONE;
	cqes[self->rings->cq_tail++ % self->setup.cq_entries] = req->cqe;
	*req = self->requests[--self->in_flight];
}

/* Returns the nearest deadline of the requests that remain. */
static uint64_t progress(void)
{
	uint64_t nearest = UINT64_MAX;

	for (struct request *req = self->requests; req < self->requests + self->in_flight;) {
		int reason = attempt(req);

		req->started = true;
		if (reason != PENDING) {
			complete(req, reason);
		} else {
			nearest = MIN(nearest, req->sqe.deadline ?: UINT64_MAX);
			req++;
		}
	}
	return nearest;
}

static int do_enter(const struct weft_enter_arg *cmd)
{
	struct weft_sqe *sqes = (void *)self->rings + self->setup.sq_offset;
	struct weft_rings *rings = self->rings;
	uint64_t deadline = cmd->deadline ?: UINT64_MAX;

	/* The library must never ask for more than the ring can take. */
	if (rings->sq_tail - rings->cq_head > self->setup.cq_entries)
		abort();
	while (rings->sq_head != rings->sq_tail)
		self->requests[self->in_flight++] =
			(struct request){ .sqe = sqes[rings->sq_head++ % self->setup.sq_entries] };
	for (;;) {
		uint64_t nearest = progress();

		if (rings->cq_tail - rings->cq_head >= cmd->min_complete)
			return WEFT_OK;
		if (fabric.now >= deadline)
			return WEFT_R_DEADLINE;
		if (!doze(MIN(nearest, deadline)) && !self->restarts)
			return WEFT_R_INTERRUPTED;
	}
}

static int do_cancel(const struct weft_cancel_arg *cmd)
{
	for (struct request *req = self->requests; req < self->requests + self->in_flight; req++) {
		if (req->sqe.user_data == cmd->user_data) {
			int reason = attempt(req);

			complete(req, reason == PENDING ? WEFT_R_CANCELLED : reason);
			return WEFT_OK;
		}
	}
	return WEFT_R_NOT_FOUND;
}

static int do_setup(struct weft_setup_arg *cmd)
{
	cmd->sq_entries = cmd->sq_entries ?: 256;
	cmd->cq_entries = cmd->cq_entries ?: 4 * cmd->sq_entries;
	cmd->sq_offset = sizeof(struct weft_rings);
	cmd->cq_offset = cmd->sq_offset + cmd->sq_entries * sizeof(struct weft_sqe);
	cmd->map_size = cmd->cq_offset + cmd->cq_entries * sizeof(struct weft_cqe);
	if (ftruncate(self->fd, cmd->map_size))
		abort();
	self->rings = mmap(NULL, cmd->map_size, PROT_READ | PROT_WRITE, MAP_SHARED, self->fd, 0);
	self->requests = calloc(cmd->cq_entries, sizeof(*self->requests));
	self->setup = *cmd;
	return WEFT_OK;
}

static int do_listen(const struct weft_arg *arg, const char *service, uint32_t *handle)
{
	uint32_t holder = listener_find(service);

	if (holder && fabric.objects[holder].owner->user == self->user)
		return WEFT_R_SERVICE_IN_USE;
	*handle = object_new(self, WEFT_KIND_LISTENER, arg->flags & WEFT_LISTEN_PRIVATE);
	snprintf(fabric.objects[*handle].service, WEFT_NAME_SIZE, "%.63s", service);
	return WEFT_OK;
}

static int do_blob(struct weft_blob_arg *cmd)
{
	snprintf((char *)cmd->blob.bytes, WEFT_NAME_SIZE, "@%u", fabric.last);
	cmd->blob.bytes[sizeof(cmd->blob.bytes) - 1] = self->node;
	cmd->node = self->node;
	return do_listen(&cmd->arg, (char *)cmd->blob.bytes, &cmd->handle);
}

static int do_group(struct weft_group_arg *cmd)
{
	size_t size = cmd->size * sizeof(struct weft_member);
	struct object *group;

	cmd->handle = object_new(self, WEFT_KIND_GROUP, true);
	group = &fabric.objects[cmd->handle];
	group->members = memcpy(malloc(size), (void *)(uintptr_t)cmd->members, size);
	group->size = cmd->size;
	for (uint32_t rank = 0; rank < cmd->size; rank++) {
		uint32_t handle = group->members[rank].endpoint;

		if (rank == cmd->rank ? handle : !object_get(handle)->private)
			abort();
		if (handle)
			fabric.objects[handle].holder = cmd->handle;
	}
	return WEFT_OK;
}

static int do_describe(struct weft_endpoint_arg *info)
{
	const struct object *object = object_get(info->handle);

	info->ended.error = -errno_of(object->ended);
	info->ended.reason = object->ended;
	return WEFT_OK;
}

static int do_group_state(struct weft_group_state_arg *info)
{
	const struct object *group = object_get(info->handle);

	if (group->ended)
		info->broken = (struct weft_status){ -ECONNRESET, WEFT_R_RANK_FAILED,
						     .detail = { group->failed, group->ended } };
	return WEFT_OK;
}

static int dispatch(unsigned long request, void *arg)
{
	struct weft_listen_arg *listen = arg;

	switch (request) {
	case WEFT_IOC_SETUP:
		return do_setup(arg);
	case WEFT_IOC_ENTER:
		return do_enter(arg);
	case WEFT_IOC_CANCEL:
		return do_cancel(arg);
	case WEFT_IOC_LISTEN:
		return do_listen(arg, listen->service, &listen->handle);
	case WEFT_IOC_BLOB:
		return do_blob(arg);
	case WEFT_IOC_GROUP:
		return do_group(arg);
	case WEFT_IOC_ENDPOINT:
		return do_describe(arg);
	case WEFT_IOC_GROUP_STATE:
		return do_group_state(arg);
	default:
		return WEFT_R_NOT_FOUND;
	}
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int ioctl(int fd, unsigned long request, ...)
{
	struct weft_arg *arg;
	va_list args;

	va_start(args, request);
	arg = va_arg(args, struct weft_arg *);
	va_end(args);
	pthread_mutex_lock(&fabric.lock);
	arg->status.reason = dispatch(request, arg);
	pthread_mutex_unlock(&fabric.lock);
	errno = errno_of(arg->status.reason);
	return errno ? -1 : 0;
}

int open(const char *path, int flags, ...)
{
	self->fd = memfd_create(path, MFD_CLOEXEC);
	return self->fd;
}

/* It stands still while the caller runs. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
	*time = (struct timespec){ fabric.now / (1000 * MS), fabric.now % (1000 * MS) };
	return 0;
}

int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left)
{
	uint64_t until = time->tv_sec * 1000 * MS + time->tv_nsec;
	bool calm = true;

	pthread_mutex_lock(&fabric.lock);
	while (calm && fabric.now < until)
		calm = doze(until);
	pthread_mutex_unlock(&fabric.lock);
	return calm ? 0 : EINTR;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void fabric_sleep(int ms)
{
	uint64_t until = weft_deadline(ms);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ until / (1000 * MS), until % (1000 * MS) }, NULL);
}

void fabric_cut(uint64_t nodes, uint16_t reason)
{
	pthread_mutex_lock(&fabric.lock);
	fabric.cut_off = nodes;
	fabric.cut_reason = reason;
	for (uint32_t i = 1; i <= fabric.last; i++) {
		const struct object *object = &fabric.objects[i];

		if (object->peer && cut_between(object->node, fabric.objects[object->peer].node))
			endpoint_lose(i, reason == WEFT_R_PEER_RESTARTED ? reason :
									   WEFT_R_PEER_TIMEOUT);
	}
	pthread_mutex_unlock(&fabric.lock);
}

unsigned int fabric_exit(void)
{
	unsigned int left = self->in_flight;

	pthread_mutex_lock(&fabric.lock);
	for (uint32_t i = 1; i <= fabric.last; i++) {
		if (fabric.objects[i].owner == self) {
			object_end(&fabric.objects[i], WEFT_R_PEER_EXITED);
			left++;
		}
	}
	stop_running();
	pthread_mutex_unlock(&fabric.lock);
	return left;
}
