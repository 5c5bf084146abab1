// SPDX-License-Identifier: MIT
/* weft recv */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "dest.h"
#include "transfer.h"

static void check_dest(struct transfer *transfer, const struct dest *dest, const char *problem)
{
	if (problem)
		session_fail(&transfer->session, "cannot write %s: %s", dest->label, problem);
}

static void post_slot(struct transfer *transfer, unsigned int slot)
{
	struct session *session = &transfer->session;

	weft_prep_recv(session_sqe(session, slot), session->endpoint,
		       slot_buf(transfer, slot, transfer->chunk));
}

static void accept_offer(struct transfer *transfer, struct dest *dest)
{
	struct session *session = &transfer->session;
	struct file_accept reply = {};
	struct file_offer offer;

	message_recv(session, MSG_FILE_OFFER, &offer, sizeof(offer));
	offer.name[NAME_MAX] = '\0';
	check_dest(transfer, dest, dest_begin(dest, offer.name, le32toh(offer.mode), true));
	transfer_alloc(transfer);
	transfer_start(transfer, le32toh(offer.chunk), le64toh(offer.size));
	for (unsigned int slot = 0; slot < SLOTS; slot++)
		post_slot(transfer, slot);
	reply.chunk = htole32(transfer->chunk);
	message_send(session, MSG_FILE_ACCEPT, &reply, sizeof(reply));
}

/* Messages match receives in order, so going round the slots reads the file in order. */
static void recv_chunks(struct transfer *transfer, struct dest *dest, struct file_end *end)
{
	for (unsigned int slot = 0;; slot = (slot + 1) % SLOTS) {
		struct weft_cqe cqe = transfer_wait(transfer, slot);
		const uint8_t *data = slot_data(transfer, slot);

		if (cqe.tag != TAG_DATA) {
			message_parse(&transfer->session, data, cqe.len, MSG_FILE_END, end,
				      sizeof(*end));
			return;
		}
		transfer_count(transfer, data, cqe.len);
		check_dest(transfer, dest, dest_write(dest, data, cqe.len));
		post_slot(transfer, slot);
	}
}

static void verify(struct transfer *transfer, const struct file_end *sent)
{
	struct file_end got = transfer_total(transfer);

	if (got.size != sent->size)
		session_fail(&transfer->session,
			     "%" PRIu64 " bytes were sent and %" PRIu64
			     " arrived: nothing is stored",
			     (uint64_t)le64toh(sent->size), transfer->size);
	if (memcmp(&got.checksum, &sent->checksum, sizeof(got.checksum)) != 0)
		session_fail(&transfer->session, "the checksums differ: nothing is stored");
}

static void recv_file(const char *service, const char *path)
{
	struct transfer transfer = {};
	struct session *session = &transfer.session;
	struct file_end end;
	const char *problem;
	struct dest dest;

	problem = dest_open(&dest, path);
	if (problem)
		die("cannot write %s: %s", path, problem);
	session_accept(session, service);
	/* The next sender should wait for the next receiver, not in our backlog. */
	session_check(session, weft_close(session->ctx, session->listener));
	accept_offer(&transfer, &dest);
	recv_chunks(&transfer, &dest, &end);
	verify(&transfer, &end);
	check_dest(&transfer, &dest, dest_commit(&dest));
	/* The file is stored, whether or not the sender is still there to hear it. */
	message_try_send(session, MSG_FILE_STORED, NULL, 0);
	transfer_finish(&transfer, "received", dest.label);
	free(dest.label);
}

static int recv_main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{},
	};

	next_option(argc, argv, options);
	argv = operands(argc, argv, 2, "SERVICE and PATH");
	if (!strcmp(argv[1], "-"))
		usage_error("PATH cannot be -: data is given out only once it is verified");
	recv_file(argv[0], argv[1]);
	return EXIT_SUCCESS;
}

const struct command recv_command = {
	.name = "recv",
	.summary = "receive a file from weft send",
	.help = "usage: weft recv SERVICE PATH\n"
		"\n"
		"Wait as SERVICE for one weft send, and store its file as PATH, or under the\n"
		"sender's name if PATH is a directory. The file appears only when it is whole and\n"
		"verified. Anyone who can reach this node can be the sender.\n",
	.run = recv_main,
};
