/* SPDX-License-Identifier: GPL-2.0 */
/* What runs a program, inside its process. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <pthread.h>
#include <stdatomic.h>

#include "lib/node.h"
#include "lib/raw.h"
#include "program.h"

/* How many contexts are in use at a time, and how many a program may open */
#define SEATS 3
#define MAX_CONTEXTS 16
#define EDGE_BITS 19
/* On a program's standard error, where anything else is a failure */
#define KILL_ME '\0'

struct tally {
	atomic_ulong succeeded, failed;
};

/* Shared with the parent, so it outlasts a kill */
struct board {
	atomic_ulong steps, edges, waits_given_up;
	struct tally opcodes[UINT8_MAX + 1], ioctls[UINT8_MAX + 1];
	atomic_uchar seen[(1 << EDGE_BITS) / 8];
};

/* What only root can open. Without an exporter, udmabuf is negative. */
struct files {
	int null, udmabuf, break_after, break_again;
};

struct context {
	struct raw raw;
	/* Guards our side of the rings. It is never held while the module submits or waits. */
	pthread_mutex_t ring_lock;
	uint32_t completions;
	struct request *last;
	atomic_bool ready, lends, closed, unmapped, ended;
	/* Its rings are trusted no more, and then the scribbler may have them. */
	atomic_bool scribbled, exposed;
};

/* Beyond those of enum weft_kind */
enum {
	KIND_LEASE = 16,
	KIND_BLOB,
	/* A region that was a lease */
	KIND_KERNEL_REGION,
};

struct object {
	/* Set last. Zero until then. */
	atomic_uint kind;
	uint32_t handle;
	struct context *context;
	uint64_t len;
	/* What a remote or a lease came from */
	struct object *parent;
	/* An endpoint's other end, or a group's next rank */
	struct object *_Atomic peer;
	uint32_t rank, ranks;
	char name[WEFT_NAME_SIZE];
	/* A listener's key is the start of its name. */
	uint32_t key_len;
	atomic_bool gone;
	union {
		struct weft_token token;
		struct weft_blob blob;
	};
};

/* All entries with one user_data */
struct request {
	struct context *_Atomic context;
	struct object *target, *made;
	atomic_uint owed;
};

/* The step that a thread is at */
struct turn {
	uint32_t twist;
	/* It is making what the step needs, and wants that to succeed. */
	bool earnest;
	/* What both sides of a message, or all ranks, must agree on */
	uint32_t len, tag, shape;
	/* The one whose entry is being filled */
	struct context *context;
};

/* The start of each table's rows */
struct action {
	const char *name;
	unsigned int weight;
};

/* execute.c */
extern struct board *board;
extern struct files files;
extern const struct program *running;
extern _Thread_local struct turn turn;

/* Counts through the opcodes, the ioctls and the events. NULL past the last. */
const struct action *action_at(unsigned int index);
pthread_t start_thread(void *(*run)(void *), uintptr_t argument);
_Noreturn void execute(const struct program *program);

/* opcodes.c */
enum {
	/* The handle may be WEFT_ANY. */
	FROM_ANY = 1,
	/* The target is what it connects to, from any context. */
	CONNECTS = 2,
	IN_BLOCKS = 4,
	OUT_BLOCKS = 8,
	REDUCES = 16,
	ROOTED = 32,
};

struct opcode_row {
	struct action action;
	unsigned int target;
	void (*fill)(struct weft_sqe *sqe, struct object *target);
	unsigned int flags, traits;
	/* The opcode that meets it at the other end, and the kind of handle that it gives */
	unsigned int partner, makes;
};

extern const struct opcode_row opcodes[];
extern const unsigned int nr_opcodes;

struct request *post(struct context *context, unsigned int opcode, struct object *target,
		     unsigned int flags);
void run_opcode(unsigned int opcode);

/* ioctls.c */
struct ioctl_row {
	struct action action;
	size_t size;
	void (*run)(void);
	/* Output that is random bytes */
	size_t opaque_from, opaque_to;
};

extern const struct ioctl_row ioctls[];
extern const unsigned int nr_ioctls;

struct object *make_region(struct context *context);
struct object *make_grant(struct context *context);
struct object *make_listener(struct context *context, unsigned int flags);
struct object *make_blob(struct context *context, unsigned int flags);
struct object *make_group(void);
void lend(struct context *context);

/* events.c */
struct event_row {
	struct action action;
	void (*run)(void);
};

extern const struct event_row events[];
extern const unsigned int nr_events;

/* context.c */
extern struct context contexts[MAX_CONTEXTS];

struct context *seat(unsigned int index);
struct context *any_context(void);
void replace_seat(unsigned int index);
bool context_usable(const struct context *context);
/* An ioctl, as given or perhaps twisted. Both return whether it succeeded. */
bool control(struct context *context, unsigned long command, void *arg);
bool control_twisted(struct context *context, unsigned long command, void *arg);

/* ring.c. A request is NULL if it could not be put on the ring. */
struct request *submit(struct context *context, struct weft_sqe *sqe, struct object *target);
void enter(struct context *context, unsigned int min_complete);
void reap(struct context *context);
/* Both give the object that the request made, if any. The first only submits. */
struct object *result_now(struct request *request);
struct object *result_soon(struct request *request);
/* The user_data and context of a recent request, if possible of one in flight */
uint64_t recent_request(struct context **context);

/* object.c. All may give NULL. A null @context means any. */
struct object *object_add(unsigned int kind, const struct object *like);
struct object *pick(unsigned int kind, const struct context *context);
struct object *need(unsigned int kind, struct context *context);
struct object *far_end(struct object *object);
bool connect_ends(struct context *from, struct context *to, bool private, struct object *ends[2]);
struct object *make_pair(void);

/* arena.c */
#define SHAKY_SIZE (256 * KIB)

void arena_map(void);
uint32_t any_length(void);
uint64_t any_pointer(uint64_t len);
uint64_t bad_pointer(void);
/* Pages that steps unmap and protect while they are in use */
void *shaky_pages(void);
/* A copy for the module to read, and the way back to it; NULL if @addr is no such copy */
uint64_t note(const void *data, size_t len);
const void *note_at(uint64_t addr, size_t len);
struct weft_buf any_buffer(struct context *context, uint64_t len);
struct weft_buf any_buffer_or_list(struct context *context, uint64_t len);

/* twist.c. Those on a step's arguments do nothing unless it has a twist left. */
uint64_t twisted_value(uint64_t value, size_t size);
void twist_sqe(struct weft_sqe *sqe);
/* @arg has room for a page. */
void twist_arg(struct weft_arg *arg);
void twist_bytes(void *data, size_t len);

/* confine.c */
void learn_addresses(void);
struct weft_address own_address(const struct context *from, const char *service);
struct weft_token twisted_token(const struct weft_token *token);
struct weft_blob twisted_blob(const struct weft_blob *blob);
bool is_connect(unsigned int opcode);
/* The last thing that is done to an entry */
void confine(struct weft_sqe *sqe);

/* scribble.c */
extern atomic_bool scribbling;

void scribble_on(struct context *context);

/* oracle.c */
/* The program gives these words to the module, which may therefore give them back. */
void plant(const void *data, size_t len);
void check_reply(const struct ioctl_row *row, const void *before, const void *after, int error);
void check_completion(const struct weft_cqe *cqe);
void check_all_completed(void);

/* coverage.c */
bool coverage_open(void);
void coverage_start(unsigned int thread);
/* Move a trace to the board: this thread's, or all that a process has left. */
void coverage_collect(void);
void coverage_collect_all(void);

#endif
