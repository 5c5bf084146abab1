/* SPDX-License-Identifier: GPL-2.0 */
/* Imports and remotes: a peer's memory, as seen from an endpoint. The code is in ops/rma. */
#ifndef WEFT_EP_IMPORT_H
#define WEFT_EP_IMPORT_H

#include "base/object.h"
#include "wire/wire.h"

/* An import's rkeys on one connection. */
struct weft_rkey_table {
	u32 mr_size;
	u32 count;
	u32 known;
	struct weft_rkey {
		u64 iova;
		u32 rkey;
	} rkeys[];
};

/* An imported grant or lease. Its endpoint holds a reference until the import is released. */
struct weft_import {
	struct weft_object object;
	struct weft_endpoint *ep;
	u32 id;				/* zero unless the owner knows of the import */
	struct weft_op *op;		/* the request that waits for the first rkeys */
	struct weft_status ended;
	struct list_head ops;
	u32 chunks;
	u32 remotes;			/* the number of remotes with a handle */
	unsigned long have_rkeys;	/* the connection slots whose tables are complete */
	struct weft_rkey_table *tables[WEFT_MAX_CONNS];

	/* These do not change once the import has a remote. */
	bool lease;
	u64 len;
	u32 rights;
	u32 head;
};

/* What a handle refers to: a whole import, or a slice of it. A remote never changes. */
struct weft_remote {
	struct weft_object object;
	struct weft_import *import;
	u64 offset;
	u64 len;
	u32 rights;
};

static inline struct weft_remote *to_remote(struct weft_object *object)
{
	return container_of(object, struct weft_remote, object);
}

#endif
