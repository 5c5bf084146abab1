// SPDX-License-Identifier: MIT
/* weft send */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "transfer.h"

struct source {
	const char *path;
	int fd;
	struct file_offer offer;
};

static void source_open(struct source *source, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat st;

	*source = (struct source){ .path = is_stdin ? "stdin" : path };
	source->fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	if (source->fd < 0 || fstat(source->fd, &st))
		die("cannot read %s: %s", source->path, strerror(errno));
	if (S_ISDIR(st.st_mode))
		die("cannot read %s: %s (send an archive of it)", source->path, strerror(EISDIR));
	if (S_ISREG(st.st_mode))
		source->offer.size = htole64(st.st_size);
	source->offer.mode = htole32(S_ISREG(st.st_mode) ? st.st_mode & ACCESSPERMS : DEFFILEMODE);
	snprintf(source->offer.name, sizeof(source->offer.name), "%s", basename(source->path));
	posix_fadvise(source->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
}

/* Returns @size, less at the end of the file, or a negative errno. */
static ssize_t source_read(const struct source *source, uint8_t *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t len = read(source->fd, data + done, size - done);

		if (len < 0)
			return -errno;
		if (!len)
			break;
		done += len;
	}
	return done;
}

static void offer(struct transfer *transfer, struct source *source)
{
	struct file_accept reply;

	source->offer.chunk = htole32(transfer->chunk);
	message_send(&transfer->session, MSG_FILE_OFFER, &source->offer, sizeof(source->offer));
	message_recv(&transfer->session, MSG_FILE_ACCEPT, &reply, sizeof(reply));
	transfer_start(transfer, le32toh(reply.chunk), le64toh(source->offer.size));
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

static void send_chunks(struct transfer *transfer, const struct source *source)
{
	uint64_t sent = 0, done = 0;
	ssize_t len;

	do {
		if (sent - done == SLOTS)
			transfer_wait(transfer, done++ % SLOTS);
		len = source_read(source, slot_data(transfer, sent % SLOTS), transfer->chunk);
		if (len > 0)
			send_chunk(transfer, sent++ % SLOTS, len);
	} while (len == (ssize_t)transfer->chunk);

	/* Also after an error: the receiver has to get past these to hear of it. */
	while (done < sent)
		transfer_wait(transfer, done++ % SLOTS);
	if (len < 0)
		session_fail(&transfer->session, "cannot read %s: %s", source->path,
			     strerror(-len));
}

static void send_file(const char *path, const char *host_service, uint64_t timeout_ns)
{
	struct transfer transfer = {};
	struct source source;
	struct file_end total;

	source_open(&source, path);
	session_connect(&transfer.session, host_service, timeout_ns);
	transfer_alloc(&transfer);
	offer(&transfer, &source);
	send_chunks(&transfer, &source);
	total = transfer_total(&transfer);
	message_send(&transfer.session, MSG_FILE_END, &total, sizeof(total));
	message_recv(&transfer.session, MSG_FILE_STORED, NULL, 0);
	transfer_finish(&transfer, "sent", source.path);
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
		"receiver has verified and stored it.\n"
		"\n"
		"  --timeout SECONDS  how long to wait for the receiver to appear (60)\n",
	.run = send_main,
};
