// SPDX-License-Identifier: GPL-2.0
/* The steps that are neither a request nor an ioctl. */
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "fuzz.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)

static void map_afresh(void *at, size_t len)
{
	MUST(mmap(at, len, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == at);
}

/* Other threads go on using the number and the addresses, so both get a stand-in. */
static void close_file(struct context *context)
{
	context->closed = true;
	MUST(dup2(files.null, context->raw.fd) >= 0);
}

static void unmap_rings(struct context *context)
{
	pthread_mutex_lock(&context->ring_lock);
	context->unmapped = true;
	map_afresh(context->raw.rings, context->raw.setup.map_size);
	pthread_mutex_unlock(&context->ring_lock);
}

static void run_close(void)
{
	struct context *context = any_context();

	close_file(context);
	if (!one_in(4))
		unmap_rings(context);
}

static void run_unmap_rings(void)
{
	struct context *context = any_context();

	unmap_rings(context);
	if (one_in(2))
		close_file(context);
}

static void run_pair(void)
{
	make_pair();
}

/* These fail where an earlier one has left a hole. */
static void run_shake_memory(void)
{
	size_t offset = below(SHAKY_SIZE / PAGE) * PAGE;
	size_t len = (1 + below((SHAKY_SIZE - offset) / PAGE)) * PAGE;
	void *at = shaky_pages() + offset;

	switch (below(5)) {
	case 0:
		munmap(at, len);
		break;
	case 1:
		mprotect(at, len, ONE_OF(PROT_NONE, PROT_READ));
		break;
	case 2:
		madvise(at, len, MADV_DONTNEED);
		break;
	default:
		map_afresh(shaky_pages(), SHAKY_SIZE);
	}
}

/* A kernel region, or whatever else a handle or offset zero names. The exit unmaps what stays. */
static void run_map(void)
{
	struct object *object = pick(KIND_KERNEL_REGION, NULL) ?: need(WEFT_KIND_ANY, NULL);
	uint64_t shape[2];
	void *map;

	if (!object)
		return;
	shape[0] = object->len;
	shape[1] = object->handle * PAGE;
	twist_bytes(shape, sizeof(shape));
	map = mmap(NULL, shape[0], READ_WRITE, one_in(16) ? MAP_PRIVATE : MAP_SHARED,
		   object->context->raw.fd, shape[1]);
	if (map != MAP_FAILED && one_in(2))
		munmap(map, one_in(2) ? PAGE : shape[0]);
}

static void run_poll(void)
{
	poll(&(struct pollfd){ .fd = any_context()->raw.fd, .events = POLLIN }, 1, below(2));
}

static void run_bad_call(void)
{
	struct context *context = any_context();
	unsigned int number = below(nr_ioctls + 2);
	int wanted = number < nr_ioctls ? EFAULT : ENOTTY;
	int error = ioctl(context->raw.fd, _IO(WEFT_IOC_TYPE, number), NULL) ? errno : 0;

	if (error != wanted && !context->closed)
		FAIL("ioctl %u with no argument gave errno %d, not %d", number, error, wanted);
}

/* The child holds all files for a while, perhaps beyond our exit. The fuzzer reaps it. */
static void run_fork(void)
{
	struct context *context = any_context();
	pid_t pid = fork();

	MUST(pid >= 0);
	if (pid)
		return;
	if (!context->closed)
		REFUSED(context->raw.fd, WEFT_IOC_END, &ARG(weft_end_arg), WEFT_R_NOT_OWNER);
	sleep_ms(ONE_OF(0, 5, 100));
	_exit(EXIT_SUCCESS);
}

static void run_break(void)
{
	if (!running->over_device)
		return;
	MUST(dprintf(files.break_again, "%u\n", one_in(4) ? 1 + below(16) : 0) > 0);
	MUST(dprintf(files.break_after, "%u\n", 1 + below(32)) > 0);
}

static void run_scribble(void)
{
	struct object *endpoint = need(WEFT_KIND_ENDPOINT, NULL);

	scribble_on(endpoint ? endpoint->context : any_context());
}

/* It comes some steps later. */
static void run_kill(void)
{
	MUST(write(STDERR_FILENO, &(char){ KILL_ME }, 1) == 1);
}

#define ROW(name, weight)                     \
	{                                     \
		{ #name, weight }, run_##name \
	}

const struct event_row events[] = {
	ROW(pair, 8),  ROW(close, 2),	 ROW(unmap_rings, 1), ROW(shake_memory, 14),
	ROW(map, 5),   ROW(poll, 2),	 ROW(bad_call, 1),    ROW(fork, 2),
	ROW(break, 5), ROW(scribble, 1), ROW(kill, 1),
};

const unsigned int nr_events = COUNT(events);
