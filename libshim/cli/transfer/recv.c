// SPDX-License-Identifier: MIT
/* weft recv */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "session/turn.h"
#include "transfer/dest.h"
#include "transfer/transfer.h"

struct settings {
	int stall_ms;
	bool others_replace;
};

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

static bool sender_is_own_user(struct session *session)
{
	uint32_t uid;

	session_check(session, weft_peer_credentials(session->ctx, session->endpoint, &uid, NULL));
	return uid == geteuid();
}

static void accept_offer(struct transfer *transfer, struct server *server, struct dest *dest,
			 const struct settings *settings)
{
	struct session *session = &transfer->session;
	struct file_accept reply = {};
	uint64_t len = turn_begin(server);
	struct file_offer offer;
	bool trusted;

	message_parse(session, session->inbox.data, len, MSG_FILE_OFFER, &offer, sizeof(offer));
	offer.name[NAME_MAX] = '\0';
	trusted = settings->others_replace || sender_is_own_user(session);
	check_dest(transfer, dest, dest_begin(dest, offer.name, le32toh(offer.mode), trusted));
	transfer_start(transfer, le32toh(offer.chunk), le64toh(offer.size));
	for (unsigned int slot = 0; slot < SLOTS; slot++)
		post_slot(transfer, slot);
	reply.chunk = htole32(transfer->chunk);
	message_send(session, MSG_FILE_ACCEPT, &reply, sizeof(reply));
}

/*
 * Messages match receives in order, so going round the slots reads the file in order.
 * Returns false if the sender stalled, and another has the turn.
 */
static bool recv_chunks(struct transfer *transfer, struct server *server, struct dest *dest,
			struct file_end *end)
{
	for (unsigned int slot = 0;; slot = (slot + 1) % SLOTS) {
		const uint8_t *data = slot_data(transfer, slot);
		struct weft_cqe cqe;

		if (!turn_wait(server, slot, SLOTS, &cqe))
			return false;
		session_check_cqe(&transfer->session, &cqe);
		if (cqe.tag != TAG_DATA) {
			message_parse(&transfer->session, data, cqe.len, MSG_FILE_END, end,
				      sizeof(*end));
			return true;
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

static void recv_file(const char *service, const char *path, const struct settings *settings)
{
	struct transfer transfer = {};
	struct session *session = &transfer.session;
	struct server server = {
		.session = session,
		.service = service,
		.greeting = MSG_FILE_GREETING,
		.stall_ms = settings->stall_ms,
	};
	struct file_end end;
	const char *problem;
	struct dest dest;

	problem = dest_open(&dest, path);
	if (problem)
		die("cannot write %s: %s", path, problem);
	session_open(session);
	transfer_alloc(&transfer);
	do
		accept_offer(&transfer, &server, &dest, settings);
	while (!recv_chunks(&transfer, &server, &dest, &end));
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
		{ "let-others-replace", no_argument, NULL, 'r' },
		{ "stall-timeout", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	struct settings settings = { .stall_ms = DEFAULT_STALL_MS };
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'r')
			settings.others_replace = true;
		else
			settings.stall_ms = parse_seconds("--stall-timeout", optarg) /
					    NSEC_PER_MSEC;
	}
	argv = operands(argc, argv, 2, "SERVICE and PATH");
	if (!strcmp(argv[1], "-"))
		usage_error("PATH cannot be -: data is given out only once it is verified");
	recv_file(argv[0], argv[1], &settings);
	return EXIT_SUCCESS;
}

const struct command recv_command = {
	.name = "recv",
	.summary = "receive a file from weft send",
	.help = "usage: weft recv [OPTION...] SERVICE PATH\n"
		"\n"
		"Wait as SERVICE for one weft send, and store its file as PATH, or under the\n"
		"sender's name if PATH is a directory. The file appears only when it is whole and\n"
		"verified. The sender must be the same user, unless a key or access = anyone\n"
		"admits others.\n"
		"\n"
		"  --let-others-replace     another user's file may replace one in the directory\n"
		"  --stall-timeout SECONDS  drop a sender that has sent nothing for this long, if\n"
		"                           another is waiting (30)\n",
	.run = recv_main,
};
