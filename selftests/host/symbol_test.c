// SPDX-License-Identifier: MIT
/* What the shared library exports. */
#include <dlfcn.h>

#include "host.h"

static const char *const functions[] = {
#include "functions.inc"
};

TEST(every_function_in_the_header_is_exported_with_a_version)
{
	void *library = dlopen(built("lib/libweft.so.1"), RTLD_NOW);

	ASSERT_NE(NULL, library);
	ASSERT_LT(50, ARRAY_SIZE(functions));
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		EXPECT_STREQ(functions[i],
			     dlvsym(library, functions[i], "WEFT_1") ? functions[i] : "");
	EXPECT_EQ(NULL, dlvsym(library, functions[0], "WEFT_0"));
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
