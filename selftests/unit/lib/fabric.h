/* SPDX-License-Identifier: MIT */
/*
 * A stand-in for /dev/weft that connects the contexts of several threads, each a
 * "process". It replaces open(), ioctl() and the clock in a program that links it.
 * Time passes only while all processes sleep, and a deadlock aborts.
 */
#ifndef FABRIC_H
#define FABRIC_H

#include <pthread.h>
#include <stdbool.h>
#include <weft.h>

#define MS 1000000ULL
#define FABRIC_PROCESSES 64
#define FABRIC_OBJECTS 65536
#define FABRIC_DEPTH 4 /* messages that an endpoint holds */

struct request {
	struct weft_sqe sqe;
	struct weft_cqe cqe;
	bool started;
};

struct process {
	pthread_t thread;
	pthread_cond_t wake;
	bool asleep;
	uint64_t alarm;
	/* Set by the test */
	uint64_t signal_at;
	bool restarts; /* the signal's handler has SA_RESTART */
	bool loses_result; /* its next all-reduce fails, after the others have its part */
	unsigned int node;
	unsigned int user;

	int fd;
	struct weft_rings *rings;
	struct weft_setup_arg setup;
	struct request *requests;
	unsigned int in_flight;
};

struct message {
	void *data; /* a copy, or the sender's buffer if it is long */
	uint64_t len;
	uint64_t tag;
};

/* Its handle is its index. */
struct object {
	struct process *owner; /* NULL once closed */
	enum weft_kind kind;
	bool private;
	char service[WEFT_NAME_SIZE];
	uint32_t holder; /* the listener in whose backlog, or the group in which, it is */
	uint32_t peer;
	uint16_t ended;
	unsigned int held;
	struct message inbox[FABRIC_DEPTH];
	uint32_t next; /* a listener's objects before this one are accepted */
	struct weft_member *members;
	uint32_t size;
	uint32_t failed; /* the rank by which a group has @ended */
	unsigned int node;
};

struct fabric {
	pthread_mutex_t lock;
	uint64_t now;
	unsigned int running;
	struct process processes[FABRIC_PROCESSES];
	struct object objects[FABRIC_OBJECTS];
	uint32_t last;
	uint64_t cut_off; /* a bit for each node on the far side of a partition */
	uint16_t cut_reason; /* of a connect across it */
	uint16_t refusal; /* by another user's service, in place of WEFT_R_OTHER_USER */
};

extern struct fabric fabric;
extern __thread struct process *self;

void fabric_sleep(int ms);
/* Cut the @nodes, one bit each, off from the others. Connects across fail with @reason. */
void fabric_cut(uint64_t nodes, uint16_t reason);
/* End the calling process. Returns how many handles and requests it still had. */
unsigned int fabric_exit(void);
/* Of an endpoint, and of its group, the first cause counts. */
void endpoint_lose(uint32_t handle, uint16_t reason);

#endif /* FABRIC_H */
