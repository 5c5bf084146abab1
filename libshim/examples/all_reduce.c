// SPDX-License-Identifier: MIT
/* Sum a tensor over the ranks of a job. Start it with torchrun --no-python, mpirun or srun. */
#include <err.h>
#include <stdio.h>
#include <weft.h>

#define COUNT (1 << 18)

int main(void)
{
	static float tensor[COUNT];
	struct weft_buf buf = weft_ptr(tensor, sizeof(tensor));
	char why[WEFT_ERROR_SIZE];
	struct weft_group *group;
	unsigned int rank, size;
	struct weft *ctx;

	if (weft_open_why(&ctx, NULL, why, sizeof(why)))
		errx(1, "%s", why);
	if (weft_join(ctx, &group))
		errx(1, "%s", weft_error(ctx));
	rank = weft_rank(group);
	size = weft_size(group);

	/* Small whole numbers, whose sum is exact in any order. */
	for (unsigned int i = 0; i < COUNT; i++)
		tensor[i] = rank + i % 1000;
	if (weft_all_reduce(group, buf, buf, WEFT_F32, WEFT_SUM))
		errx(1, "%s", weft_error(ctx));
	for (unsigned int i = 0; i < COUNT; i++) {
		unsigned int sum = size * (size - 1) / 2 + size * (i % 1000);

		if (tensor[i] != sum)
			errx(1, "element %u is %g, not %u", i, tensor[i], sum);
	}
	printf("rank %u of %u: all %u sums are right\n", rank, size, COUNT);
	weft_leave(group);
	weft_exit(ctx);
	return 0;
}
