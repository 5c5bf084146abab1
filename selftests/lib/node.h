/* SPDX-License-Identifier: GPL-2.0 */
/* Processes, memory and the state of this node. Every failure ends the test. */
#ifndef SELFTESTS_NODE_H
#define SELFTESTS_NODE_H

#include <sys/types.h>

#include "util.h"

#define PAGE (4 * KIB)
#define NOBODY 65534

#define PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

/* fork(), for a child that dies with its parent */
pid_t spawn(void);

/* The exit code, or 128 plus the signal */
int child_status(pid_t pid);
/* Whether child_status() would return at once */
bool has_exited(pid_t pid);
/* Wait until the child has stopped itself. */
void await_stop(pid_t pid);
void drop_privileges(size_t memlock);

/* Shell commands. Output is cut to fit, and lasts until the next one. */
PRINTF(1) pid_t shell_start(const char *format, ...);
PRINTF(1) int shell_status(const char *format, ...);
PRINTF(1) const char *shell(const char *format, ...);

/* Steps that put the node back as it was. They run last to first. */
struct undo_log {
	unsigned int count;
	/* The text is written to the path, which spares a shell. With no path it is a command. */
	struct undo_step {
		char path[128];
		char text[256];
	} steps[8];
};

void undo_use(struct undo_log *log);
PRINTF(1) void undo_later(const char *format, ...);
void undo_last(void);
void undo_all(void);

/* Set a file of /proc or /sys, or a module parameter, and log the undo. */
void set_file_text(const char *path, const char *value);
void set_file_number(const char *path, unsigned int value);
void set_parameter(const char *name, unsigned int value);
void set_parameter_text(const char *name, const char *value);
void write_number(const char *path, unsigned int value);
/* The number after the first @key in a text, or in a file */
int64_t text_number(const char *text, const char *key);
int64_t file_number(const char *path, const char *key);

bool strict_mode(void);
bool on_siw(void);
const char *rdma_device(void);
/* The device on ethN, for a @port of 0 or 1 */
const char *device_on(unsigned int port);
/* How many of a @kind ("qp", "mr", ...) weft holds on the device */
long device_objects(const char *kind);
long ids_with_queue_pairs(void);
/* With no endpoint open: wait until this node has no queue pair. */
void await_no_link(void);
/* Both nodes, with no endpoint or listener open: wait until weft holds nothing. */
void drop_links(void);

/* Of this process, and of the whole node */
size_t pinned_bytes(void);
long pinned_pages(void);

uint8_t *map_memory(size_t len);
/* A pattern that differs from seed to seed, and from word to word */
void fill(void *data, size_t len, uint64_t seed);
bool has_pattern(const void *data, size_t len, uint64_t seed);
bool all_bytes(const void *data, size_t len, uint8_t value);

#endif
