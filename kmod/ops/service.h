/* SPDX-License-Identifier: GPL-2.0 */
/* How endpoints come about: listening, connecting, and finding one again. */
#ifndef WEFT_SERVICE_H
#define WEFT_SERVICE_H

#include "internal.h"

/* Guards service names, all that changes in any listener, and the directory. */
extern struct mutex weft_services_lock;

/* A blob, as a connect works through it. */
struct weft_itinerary {
	u8 secret[WEFT_SECRET_SIZE];
	u64 pair;
	bool yields;
	bool local;
	u16 count;
	u16 at;
	struct in6_addr addresses[WEFT_BLOB_ADDRESSES];
	struct weft_status first_failure;
	unsigned long patience;		/* until when it starts over, once it has had to */
};

/* Its own connect is still under way. */
static inline bool weft_endpoint_dialling(const struct weft_endpoint *ep)
{
	return ep->dialled && !READ_ONCE(ep->handle);
}

/* connect.c */
int weft_network_check(const struct weft_context *ctx, struct weft_status *status);
int weft_address_tidy(struct weft_address *address, struct weft_status *status);
bool weft_connect_retry(struct weft_endpoint *ep, struct weft_status *failure);
void weft_connect_redial(struct work_struct *work);

/* listener.c */
int weft_listener_create(struct weft_context *ctx, const char *service, u32 backlog, u32 *handle,
			 struct weft_arg *arg);
int weft_listener_hand_out(struct weft_endpoint *ep, struct weft_request *req);
void weft_endpoint_reveal(struct weft_endpoint *ep);
bool weft_on_connect(struct weft_link *link, const struct weft_wire_connect *connect);
bool weft_on_join(struct weft_link *link, const struct weft_wire_join *join);

/* blob.c */
void weft_blob_service(char service[WEFT_NAME_SIZE], const u8 *secret);
int weft_blob_open(struct weft_context *ctx, const void *blob, struct weft_itinerary *to,
		   struct weft_status *status);

/* directory.c; the first two are called with the services' lock held. */
void weft_directory_add(struct weft_endpoint *ep);
struct weft_endpoint *weft_directory_pair(const struct weft_context *ctx, u64 pair,
					  const struct weft_endpoint *except);
void weft_directory_add_address(struct weft_endpoint *ep);
void weft_directory_remove(struct weft_endpoint *ep);

#endif
