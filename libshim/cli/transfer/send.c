// SPDX-License-Identifier: MIT
/* weft send */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "session/turn.h"
#include "transfer/source.h"
#include "transfer/transfer.h"

static void check_source(struct transfer *transfer, const struct source *source,
			 const char *problem)
{
	if (problem)
		session_fail(&transfer->session, "cannot read %s: %s", source->label, problem);
}

static void offer(struct transfer *transfer, const struct source *source)
{
	struct file_offer offer = {
		.size = htole64(source->size),
		.chunk = htole32(transfer->chunk),
		.mode = htole32(source->mode),
	};
	struct file_accept reply;

	snprintf(offer.name, sizeof(offer.name), "%s", basename(source->label));
	message_send(&transfer->session, MSG_FILE_OFFER, &offer, sizeof(offer));
	message_recv(&transfer->session, MSG_FILE_ACCEPT, &reply, sizeof(reply));
	transfer_start(transfer, le32toh(reply.chunk), source->size);
}

static void await_slot(struct transfer *transfer, uint64_t slot)
{
	struct session *session = &transfer->session;
	struct weft_cqe cqe;

	session_check(session, weft_wait_for(session->ctx, &slot, &cqe, 1, WEFT_FOREVER));
	session_check_cqe(session, &cqe);
}

static void send_chunk(struct transfer *transfer, unsigned int slot, size_t len)
{
	struct session *session = &transfer->session;
	struct weft_sqe *sqe = session_sqe(session, slot);

	weft_prep_send(sqe, session->endpoint, slot_buf(transfer, slot, len));
	sqe->tag = TAG_DATA;
	session_check(session, weft_submit(session->ctx));
	transfer_count(transfer, slot_data(transfer, slot), len);
}

static void send_chunks(struct transfer *transfer, struct source *source)
{
	uint64_t sent = 0, done = 0;
	const char *problem = NULL;
	size_t len;

	while (!problem && !source->ended) {
		if (sent - done == SLOTS)
			await_slot(transfer, done++ % SLOTS);
		problem = source_read(source, slot_data(transfer, sent % SLOTS), transfer->chunk,
				      &len);
		if (!problem && len)
			send_chunk(transfer, sent++ % SLOTS, len);
	}

	/* Also after an error: the receiver has to get past these to hear of it. */
	while (done < sent)
		await_slot(transfer, done++ % SLOTS);
	check_source(transfer, source, problem);
}

/* Reading a large file again takes long, and the receiver must not take that for a stall. */
static void keep_turn(void *arg)
{
	struct transfer *transfer = arg;

	send_chunk(transfer, 0, 0);
	await_slot(transfer, 0);
}

static void send_file(const char *path, const char *host_service, uint64_t timeout_ns)
{
	struct transfer transfer = {};
	struct source source;
	struct file_end total;
	const char *problem;

	check_source(&transfer, &source, source_open(&source, path));
	session_open(&transfer.session);
	transfer_alloc(&transfer);
	turn_claim(&transfer.session, host_service, MSG_FILE_GREETING, source.fd, timeout_ns);
	check_source(&transfer, &source, source_begin(&source));
	offer(&transfer, &source);
	send_chunks(&transfer, &source);
	problem = source_verify(&source, XXH3_128bits_digest(transfer.hash), keep_turn, &transfer);
	check_source(&transfer, &source, problem);
	total = transfer_total(&transfer);
	message_send(&transfer.session, MSG_FILE_END, &total, sizeof(total));
	message_recv(&transfer.session, MSG_FILE_STORED, NULL, 0);
	transfer_finish(&transfer, "sent", source.label);
}

static int send_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "timeout", required_argument, NULL, 't' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	uint64_t timeout_ns = DEFAULT_TIMEOUT_NS;

	while (next_option(argc, argv, options) == 't')
		timeout_ns = parse_seconds("--timeout", optarg);
	argv = operands(argc, argv, 2, "PATH and HOST:SERVICE");
	send_file(argv[0], argv[1], timeout_ns);
	return EXIT_SUCCESS;
}

const struct command send_command = {
	.name = "send",
	.summary = "send a file to weft recv",
	.help = "usage: weft send [--timeout SECONDS] PATH HOST:SERVICE\n"
		"\n"
		"Send a file, or standard input if PATH is -, to weft recv. Succeeds once the\n"
		"receiver has verified and stored it. Fails if the file changes meanwhile.\n"
		"\n"
		"  --timeout SECONDS  how long to wait for a turn with a receiver (60)\n",
	.run = send_main,
};
