// SPDX-License-Identifier: MIT
/* Formatting a status: the error text of its reason, with the details filled in. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/context.h"
#include "error/text.h"
#include "util/parse.h"

/* clang-format off */
static const char *const kinds[] = {
	[WEFT_KIND_ANY] = "handle",
	[WEFT_KIND_REGION] = "region",
	[WEFT_KIND_GRANT] = "grant",
	[WEFT_KIND_REMOTE] = "remote",
	[WEFT_KIND_LISTENER] = "listener",
	[WEFT_KIND_ENDPOINT] = "endpoint",
	[WEFT_KIND_GROUP] = "group",
};

static const char *const stages[] = {
	[WEFT_STAGE_ADDRESS] = "resolving the address",
	[WEFT_STAGE_ROUTE] = "resolving the route",
	[WEFT_STAGE_HANDSHAKE] = "in the queue pair handshake",
	[WEFT_STAGE_SERVICE] = "asking for the service",
};

static const char *const limits[] = {
	[WEFT_LIMIT_HANDLES] = "handles in one context",
	[WEFT_LIMIT_LINKS] = "links on this node",
	[WEFT_LIMIT_ENDPOINTS] = "endpoints from one context to one node",
	[WEFT_LIMIT_POLL_THREADS] = "polling threads of one user",
	[WEFT_LIMIT_CONTEXTS] = "contexts of one user",
	[WEFT_LIMIT_USER_LINKS] = "links opened by one user",
};

static const char *const rights[] = {
	[0] = "none",
	[WEFT_READ] = "read",
	[WEFT_WRITE] = "write",
	[WEFT_READ | WEFT_WRITE] = "read and write",
	[WEFT_ATOMIC] = "atomic",
	[WEFT_READ | WEFT_ATOMIC] = "read and atomic",
	[WEFT_WRITE | WEFT_ATOMIC] = "write and atomic",
	[WEFT_READ | WEFT_WRITE | WEFT_ATOMIC] = "read, write and atomic",
};

static const char *const collectives[] = {
	[WEFT_OP_BARRIER] = "barrier",
	[WEFT_OP_ALL_REDUCE] = "all-reduce",
	[WEFT_OP_ALL_GATHER] = "all-gather",
	[WEFT_OP_REDUCE_SCATTER] = "reduce-scatter",
	[WEFT_OP_BROADCAST] = "broadcast",
	[WEFT_OP_REDUCE] = "reduce",
	[WEFT_OP_GATHER] = "gather",
	[WEFT_OP_SCATTER] = "scatter",
	[WEFT_OP_ALL_TO_ALL] = "all-to-all",
	[WEFT_OP_ALL_TO_ALL_V] = "all-to-all with counts",
};

static const char *const types[] = {
	[WEFT_I8] = "int8",
	[WEFT_U8] = "uint8",
	[WEFT_I32] = "int32",
	[WEFT_U32] = "uint32",
	[WEFT_I64] = "int64",
	[WEFT_U64] = "uint64",
	[WEFT_F16] = "float16",
	[WEFT_BF16] = "bfloat16",
	[WEFT_F32] = "float32",
	[WEFT_F64] = "float64",
};

static const char *const operators[] = {
	[WEFT_SUM] = "sum",
	[WEFT_PRODUCT] = "product",
	[WEFT_MIN] = "min",
	[WEFT_MAX] = "max",
	[WEFT_AVERAGE] = "average",
	[WEFT_AND] = "bitwise and",
	[WEFT_OR] = "bitwise or",
	[WEFT_XOR] = "bitwise xor",
};

static const char *const fields[] = {
	[WEFT_FIELD_KIND] = "the kind of collective",
	[WEFT_FIELD_TYPE] = "the type",
	[WEFT_FIELD_COUNT] = "the count",
	[WEFT_FIELD_REDUCTION] = "the operator",
	[WEFT_FIELD_ROOT] = "the root",
};
/* clang-format on */

/* What is left of the caller's buffer; never less than the closing NUL. */
struct writer {
	char *at;
	size_t room;
};

static __attribute__((format(printf, 2, 3))) void put(struct writer *out, const char *format, ...)
{
	va_list args;
	size_t len;

	va_start(args, format);
	vsnprintf(out->at, out->room, format, args);
	va_end(args);
	len = strlen(out->at);
	out->at += len;
	out->room -= len;
}

static void put_name(struct writer *out, const char *const *names, size_t count, const char *other,
		     unsigned long long value)
{
	if (value < count && names[value])
		put(out, "%s", names[value]);
	else
		put(out, "%s %llu", other, value);
}

/* In the largest unit that keeps it exact: a limit and a request may differ by one page. */
static void put_bytes(struct writer *out, unsigned long long bytes)
{
	static const char *const units[] = { "bytes", "KiB", "MiB", "GiB", "TiB" };
	size_t unit = 0;

	for (; bytes && bytes % 1024 == 0 && unit < ARRAY_SIZE(units) - 1; unit++)
		bytes /= 1024;
	put(out, "%llu %s", bytes, bytes == 1 && !unit ? "byte" : units[unit]);
}

static void put_errno(struct writer *out, int error)
{
	char text[64];

	put(out, "%s", strerror_r((int)llabs(error), text, sizeof(text)));
}

static void put_ranks(struct writer *out, const __u64 *detail)
{
	unsigned long long count = detail[0];

	put(out, "%s", !count ? "no rank" : count == 1 ? "rank " : "ranks ");
	for (unsigned int i = 0; i < count && i < RANKS_NAMED; i++) {
		if (i)
			put(out, "%s", i == count - 1 ? " and " : ", ");
		put(out, "%llu", detail[1 + i / 4] >> i % 4 * 16 & 0xffff);
	}
	if (count > RANKS_NAMED)
		put(out, " and %llu more", count - RANKS_NAMED);
}

static void put_field_value(struct writer *out, unsigned int field, unsigned long long value)
{
	switch (field) {
	case WEFT_FIELD_KIND:
		return put_name(out, collectives, ARRAY_SIZE(collectives), "opcode", value);
	case WEFT_FIELD_TYPE:
		return put_name(out, types, ARRAY_SIZE(types), "type", value);
	case WEFT_FIELD_REDUCTION:
		return put_name(out, operators, ARRAY_SIZE(operators), "number", value);
	default:
		return put(out, "%llu", value);
	}
}

static void put_mismatch(struct writer *out, const __u64 *detail)
{
	unsigned int field = WEFT_MISMATCH_FIELD(detail[0]);

	put(out, "rank %llu differs in ", WEFT_MISMATCH_RANK(detail[0]));
	put_name(out, fields, ARRAY_SIZE(fields), "field", field);
	put(out, ": it has ");
	put_field_value(out, field, detail[1]);
	put(out, " where rank %llu has ", WEFT_MISMATCH_OTHER(detail[0]));
	put_field_value(out, field, detail[2]);
}

static void put_owner(struct writer *out, unsigned long long owner)
{
	if (owner & WEFT_OWNER_OTHER)
		put(out, " of user %llu", WEFT_OWNER_UID(owner));
}

static const char *admission(unsigned long long owner)
{
	if (owner & WEFT_OWNER_ANYONE)
		return "set WEFT_ACCESS=anyone here";
	return "give both sides one key in WEFT_KEY_FILE, or WEFT_ACCESS=anyone";
}

static void put_template(struct writer *out, const char *text, const __u64 *details);

static void put_detail(struct writer *out, char type, const __u64 *detail)
{
	unsigned long long value = *detail;

	switch (type) {
	case 'a':
		return put_ranks(out, detail);
	case 'b':
		return put_bytes(out, value);
	case 'd':
		return put(out, "%d", (int)value);
	case 'e':
		return put_errno(out, (int)value);
	case 'f':
		return put_template(out, weft_rank_failure_text(detail[1]), detail);
	case 'k':
		return put_name(out, kinds, ARRAY_SIZE(kinds), "kind", value);
	case 'l':
		return put_name(out, limits, ARRAY_SIZE(limits), "objects of type", value);
	case 'm':
		return put_mismatch(out, detail);
	case 'o':
		return put_field_value(out, WEFT_FIELD_REDUCTION, value);
	case 'p':
		return put(out, "%s", weft_format_ip((char[INET6_ADDRSTRLEN]){}, detail));
	case 'r':
		return put_name(out, rights, ARRAY_SIZE(rights), "mask", value);
	case 's':
		return put_name(out, stages, ARRAY_SIZE(stages), "at stage", value);
	case 't':
		return put_field_value(out, WEFT_FIELD_TYPE, value);
	case 'v':
		return put(out, "%s", admission(value));
	case 'w':
		return put_owner(out, value);
	case 'x':
		return put(out, "0x%llx", value);
	default:
		return put(out, "%llu", value);
	}
}

static void put_template(struct writer *out, const char *text, const __u64 *details)
{
	const char *mark;

	for (; (mark = strchr(text, '%')); text = mark + 3) {
		put(out, "%.*s", (int)(mark - text), text);
		put_detail(out, mark[1], &details[mark[2] - '0']);
	}
	put(out, "%s", text);
}

static void put_error_text(struct writer *out, const struct error_text *entry,
			   const struct weft_status *status)
{
	put_template(out, entry->problem, status->detail);
	if (entry->advice) {
		put(out, " (");
		put_template(out, entry->advice, status->detail);
		put(out, ")");
	}
}

static void put_unknown(struct writer *out, const struct weft_status *status)
{
	if (status->reason >= WEFT_R_WC && status->reason <= WEFT_R_WC_LAST) {
		put_template(out, "a transfer with %p0 failed, with vendor code %x2",
			     status->detail);
		put(out, " and ib_wc_status %u (see the kernel log)", status->reason - WEFT_R_WC);
		return;
	}
	put_errno(out, status->error);
	if (status->reason)
		put(out, ", for reason %u (a newer libweft can say more)", status->reason);
}

const char *weft_strerror(const struct weft_status *status, char *text, size_t size)
{
	const struct error_text *entry = weft_error_text(status->reason);
	struct writer out = { text, size };

	if (!size)
		return text;
	if (entry)
		put_error_text(&out, entry, status);
	else
		put_unknown(&out, status);
	if (status->outcome == WEFT_MAYBE_EFFECT)
		put(&out, "; it may have taken effect");
	return text;
}
