// SPDX-License-Identifier: MIT
/* What the shared library exports. */
#include <dlfcn.h>

#include "host.h"

static const char *const functions[] = {
#include "functions.inc"
};

/* Zero if no node from WEFT_1 on has it */
static int first_version(void *library, const char *name)
{
	char node[16];

	for (int version = 1; version < 100; version++) {
		snprintf(node, sizeof(node), "WEFT_%d", version);
		if (dlvsym(library, name, node))
			return version;
	}
	return 0;
}

TEST(every_function_in_the_header_is_exported_with_a_version)
{
	void *library = dlopen(built("lib/libweft.so.1"), RTLD_NOW);

	ASSERT_NE(NULL, library);
	ASSERT_LT(50, ARRAY_SIZE(functions));
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		EXPECT_STREQ(functions[i],
			     first_version(library, functions[i]) ? functions[i] : "");
	EXPECT_EQ(NULL, dlvsym(library, functions[0], "WEFT_0"));
	EXPECT_EQ(1, first_version(library, "weft_open"));
	EXPECT_EQ(2, first_version(library, "weft_peer_credentials"));
}

TEST(internals_are_not_exported)
{
	void *library = dlopen(built("lib/libweft.so.1"), RTLD_NOW);

	ASSERT_NE(NULL, library);
	EXPECT_EQ(NULL, dlsym(library, "weft_call"));
	EXPECT_EQ(NULL, dlsym(library, "weft_ioctl"));
	EXPECT_EQ(NULL, dlsym(library, "weft__prep"));
}

TEST_HARNESS_MAIN
