/* SPDX-License-Identifier: MIT */
/*
 * libweft: a thin wrapper around /dev/weft.
 *
 * Calls return zero (or a count, where stated) or a negative errno, and leave
 * the cause of a failure for weft_error(). A context serves one thread at a
 * time; the library has no threads and no global state.
 */
#ifndef WEFT_H
#define WEFT_H

#include <linux/weft.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library also exports the inline helpers, for other languages. */
#ifndef WEFT_INLINE
#define WEFT_INLINE static inline
#endif

#define WEFT_FOREVER (-1)
#define WEFT_ERROR_SIZE 256
/* Blocking calls use the user_data values from here up. */
#define WEFT_USER_DATA_RESERVED 0xffffffff00000000ULL

struct weft;
typedef uint32_t weft_handle;

struct weft_options {
	uint32_t size;
	uint32_t sq_entries;
	uint32_t cq_entries;
};

struct weft_buf {
	uint64_t addr;
	uint64_t len;
	weft_handle region;
};

/* Contexts */
int weft_probe(char *why, size_t size);
int weft_open(struct weft **ctx, const struct weft_options *options);
void weft_exit(struct weft *ctx);
int weft_fd(const struct weft *ctx);
int weft_set_eventfd(struct weft *ctx, int fd);
void weft_set_timeout(struct weft *ctx, int timeout_ms);
int weft_query(struct weft *ctx, struct weft_query_arg *info);
int weft_query_device(struct weft *ctx, unsigned int index, struct weft_device_arg *info);
int weft_query_endpoint(struct weft *ctx, weft_handle endpoint, struct weft_endpoint_arg *info);

/* Errors */
const char *weft_error(struct weft *ctx);
const struct weft_status *weft_last_status(const struct weft *ctx);
const char *weft_strerror(const struct weft_status *status, char *text, size_t size);

/* Blocking calls */
int weft_listen(struct weft *ctx, const char *service, weft_handle *listener);
int weft_accept(struct weft *ctx, weft_handle listener, weft_handle *endpoint);
int weft_resolve(struct weft *ctx, const char *host_service, struct weft_address *address);
int weft_connect(struct weft *ctx, const char *host_service, weft_handle *endpoint);
int weft_watch(struct weft *ctx, weft_handle endpoint);
int weft_register(struct weft *ctx, void *addr, size_t len, unsigned int rights,
		  weft_handle *region);
int weft_grant(struct weft *ctx, weft_handle region, uint64_t offset, uint64_t len,
	       unsigned int rights, weft_handle *grant, struct weft_token *token);
int weft_revoke(struct weft *ctx, weft_handle grant);
int weft_import(struct weft *ctx, weft_handle endpoint, const struct weft_token *token,
		weft_handle *remote, uint64_t *len);
int weft_close(struct weft *ctx, weft_handle handle);
int weft_read(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf);
int weft_write(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf);
int weft_write_imm(struct weft *ctx, weft_handle remote, uint64_t offset, struct weft_buf buf,
		   uint64_t imm);
int weft_recv_imm(struct weft *ctx, weft_handle endpoint, uint64_t *imm, uint64_t *len);
int weft_send(struct weft *ctx, weft_handle endpoint, struct weft_buf buf);
int weft_recv(struct weft *ctx, weft_handle endpoint, struct weft_buf buf, uint64_t *len);
int weft_fetch_add(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
		   uint64_t value, uint64_t *old);
int weft_swap(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	      uint64_t value, uint64_t *old);
int weft_cas(struct weft *ctx, weft_handle remote, uint64_t offset, unsigned int width,
	     uint64_t compare, uint64_t value, uint64_t *old);

/* The rings */
struct weft_sqe *weft_get_sqe(struct weft *ctx);
int weft_submit(struct weft *ctx);
int weft_reap(struct weft *ctx, struct weft_cqe *cqes, unsigned int max);
int weft_wait(struct weft *ctx, struct weft_cqe *cqes, unsigned int min, unsigned int max,
	      int timeout_ms);
int weft_wait_for(struct weft *ctx, const uint64_t *user_data, struct weft_cqe *cqes,
		  unsigned int count, int timeout_ms);
int weft_cancel(struct weft *ctx, uint64_t user_data);
int weft_cancel_all(struct weft *ctx);
uint64_t weft_deadline(int timeout_ms);

WEFT_INLINE struct weft_buf weft_ptr(const void *ptr, size_t len);
WEFT_INLINE struct weft_buf weft_in(weft_handle region, uint64_t offset, uint64_t len);
WEFT_INLINE void weft_prep_nop(struct weft_sqe *sqe);
WEFT_INLINE void weft_prep_close(struct weft_sqe *sqe, weft_handle handle);
WEFT_INLINE void weft_prep_connect(struct weft_sqe *sqe, const struct weft_address *address);
WEFT_INLINE void weft_prep_accept(struct weft_sqe *sqe, weft_handle listener);
WEFT_INLINE void weft_prep_watch(struct weft_sqe *sqe, weft_handle endpoint);
WEFT_INLINE void weft_prep_import(struct weft_sqe *sqe, weft_handle endpoint,
				  const struct weft_token *token);
WEFT_INLINE void weft_prep_read(struct weft_sqe *sqe, weft_handle remote, uint64_t offset,
				struct weft_buf buf);
WEFT_INLINE void weft_prep_write(struct weft_sqe *sqe, weft_handle remote, uint64_t offset,
				 struct weft_buf buf);
WEFT_INLINE void weft_prep_write_imm(struct weft_sqe *sqe, weft_handle remote, uint64_t offset,
				     struct weft_buf buf, uint64_t imm);
WEFT_INLINE void weft_prep_recv_imm(struct weft_sqe *sqe, weft_handle endpoint);
WEFT_INLINE void weft_prep_send(struct weft_sqe *sqe, weft_handle endpoint, struct weft_buf buf);
WEFT_INLINE void weft_prep_recv(struct weft_sqe *sqe, weft_handle endpoint, struct weft_buf buf);
WEFT_INLINE void weft_prep_fetch_add(struct weft_sqe *sqe, weft_handle remote, uint64_t offset,
				     unsigned int width, uint64_t value);
WEFT_INLINE void weft_prep_swap(struct weft_sqe *sqe, weft_handle remote, uint64_t offset,
				unsigned int width, uint64_t value);
WEFT_INLINE void weft_prep_cas(struct weft_sqe *sqe, weft_handle remote, uint64_t offset,
			       unsigned int width, uint64_t compare, uint64_t value);

#ifdef __cplusplus
}
#endif

#endif /* WEFT_H */
