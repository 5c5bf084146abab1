// SPDX-License-Identifier: MIT
/* Let a peer write into a dma-buf. It comes from /dev/udmabuf here, as it might from a GPU. */
#include <err.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft.h>

int main(void)
{
	int memfd = memfd_create("example", MFD_ALLOW_SEALING), device, dmabuf;
	struct udmabuf_create create = { .memfd = memfd, .size = 1 << 20 };
	char text[] = "written into a dma-buf", got[sizeof(text)], why[WEFT_ERROR_SIZE];
	weft_handle region, endpoint, remote;
	struct weft *server, *client;
	struct weft_token token;

	if (memfd < 0 || ftruncate(memfd, 1 << 20) || fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK))
		err(1, "cannot make a memfd");
	device = open("/dev/udmabuf", O_RDWR);
	dmabuf = device < 0 ? -1 : ioctl(device, UDMABUF_CREATE, &create);
	if (dmabuf < 0)
		err(1, "cannot get a dma-buf from /dev/udmabuf");
	if (weft_open_why(&server, NULL, why, sizeof(why)) ||
	    weft_open_why(&client, NULL, why, sizeof(why)))
		errx(1, "%s", why);

	if (weft_register_dmabuf(server, dmabuf, 0, create.size, WEFT_WRITE, &region) ||
	    weft_grant(server, region, 0, create.size, WEFT_WRITE, NULL, &token) ||
	    weft_listen(server, "example-dmabuf", NULL))
		errx(1, "%s", weft_error(server));
	if (weft_connect(client, "localhost:example-dmabuf", &endpoint) ||
	    weft_import(client, endpoint, &token, &remote, NULL) ||
	    weft_write(client, remote, 0, weft_ptr(text, sizeof(text))))
		errx(1, "%s", weft_error(client));
	if (pread(memfd, got, sizeof(got), 0) != sizeof(got) || strcmp(got, text) != 0)
		errx(1, "the dma-buf holds the wrong bytes");
	puts(got);
	weft_exit(client);
	weft_exit(server);
	return 0;
}
