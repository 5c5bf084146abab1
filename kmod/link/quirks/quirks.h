/* SPDX-License-Identifier: GPL-2.0 */
/* Code that exists only for one driver, or for tests. */
#ifndef WEFT_QUIRKS_H
#define WEFT_QUIRKS_H

#include "link/core/link.h"

/* table.c */
const struct weft_driver *weft_driver_find(const struct ib_device *ib);

/* rxe.c */
void weft_rxe_canary_add(struct weft_chunk *chunk, struct ib_send_wr *last);
bool weft_rxe_canary_check(const struct weft_chunk *chunk);
void weft_rxe_plan_read_qps(struct weft_conn *conn);
unsigned long weft_rxe_read_qps(const struct weft_chunk *chunk);
struct ib_send_wr *weft_rxe_guard_reg(const struct weft_mr *mr, struct ib_send_wr *barrier,
				      struct ib_reg_wr *wr);
int weft_rxe_track_mr(struct weft_mr *mr);
void weft_rxe_untrack_mr(struct weft_mr *mr);
bool weft_rxe_foreign_invalidate(struct weft_conn *conn, u32 rkey);
void weft_rxe_await_linkwatch(void);

static inline bool weft_chunk_needs_canary(const struct weft_chunk *chunk)
{
	return chunk->read && chunk->conn->device->driver->needs_read_canary;
}

/* Whether the chunk is a READ that must not share a QP with other work. One MTU is safe. */
static inline bool weft_chunk_needs_read_qp(const struct weft_chunk *chunk)
{
	const struct weft_conn *conn = chunk->conn;

	return chunk->read && conn->first_read_qp < conn->nr_qps &&
	       chunk->local.len > le16_to_cpu(conn->cm_data.mtu);
}

/* siw.c */
void weft_siw_await_qp_walk(const struct weft_device *device);
int weft_siw_init(void);
void weft_siw_exit(void);

/* strict.c */
void weft_strict_set_limits(struct weft_device *device);
bool weft_strict_refuses(const struct weft_device *device, const struct weft_qp *qp,
			 const struct ib_send_wr *wr);

/* fault_inject.c */
extern atomic_t weft_break_after;
extern atomic_t weft_hollow_reads;

bool weft_conn_inject_fault(struct weft_conn *conn);
void weft_inject_empty_reads(struct ib_send_wr *first);
void weft_fault_inject_init(void);
void weft_fault_inject_exit(void);

/* Count one step of a connection. Returns true if a test has made the connection fail here. */
static inline bool weft_conn_should_fail(struct weft_conn *conn)
{
	return unlikely(atomic_read(&weft_break_after) > 0) && weft_conn_inject_fault(conn);
}

#endif
