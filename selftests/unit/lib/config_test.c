// SPDX-License-Identifier: MIT
/* Reading the configuration: its spellings, its errors and its sources. */
#include "node/parameters.h"
#include "scratch.h"

#define MIB (1ULL << 20)

/* Stored files must go on opening: never change this one. */
static const char first_format[] = "[context]\n"
				   "device = pci:0000:3b:00.0\n"
				   "protocol = roce_v2\n"
				   "service_class = low_latency\n"
				   "sq_entries = 64\n"
				   "cq_entries = 4096\n"
				   "max_message = 4 MiB\n"
				   "poll = on\n"
				   "poll_idle = 250 us\n"
				   "same_node = off\n"
				   "connect_timeout = 1500 ms\n"
				   "\n"
				   "[pool]\n"
				   "classes = 4 KiB min 8 max 64, 1 MiB max 2\n"
				   "prefault = on\n"
				   "huge_pages = on\n"
				   "\n"
				   "[link]\n"
				   "peer_timeout = 2 min\n"
				   "retry_count = 3\n"
				   "max_mtu = 1 KiB\n";

static const struct weft_options first_options = {
	.sq_entries = 64,
	.cq_entries = 4096,
	.flags = WEFT_SETUP_POLL | WEFT_SETUP_NO_LOCAL,
	.service_class = WEFT_CLASS_LOW_LATENCY,
	.poll_idle_us = 250,
	.max_message = 4 * MIB,
	.device = "pci:0000:3b:00.0",
	.protocol = WEFT_PROTO_ROCE_V2,
	.connect_timeout_ms = 1500,
	.pool.flags = WEFT_POOL_PREFAULT | WEFT_POOL_HUGE,
	.pool.classes = { { 4096, 8, 64 }, { MIB, 0, 2 } },
};

static struct config config;

static int read_bytes(const void *data, size_t len)
{
	put_bytes("weft.conf", data, len);
	setenv("WEFT_CONFIG", "weft.conf", 1);
	config = (struct config){};
	return weft_config_read(&config, "absent");
}

static int read_text(const char *text)
{
	return read_bytes(text, strlen(text));
}

static void expect_first(struct __test_metadata *_metadata)
{
	EXPECT_STREQ("", config.why);
	EXPECT_EQ(0, memcmp(&first_options, &config.options, sizeof(first_options)));
	EXPECT_EQ(120000, config.peer_timeout_ms);
	EXPECT_EQ(3, config.retry_count);
	EXPECT_EQ(1024, config.max_mtu);
}

TEST_F(scratch, first_format_still_reads)
{
	EXPECT_EQ(0, read_text(first_format));
	expect_first(_metadata);
}

TEST_F(scratch, untidy_file_reads_alike)
{
	EXPECT_EQ(0, read_text("\xef\xbb\xbf# caf\xc3\xa9\r\n"
			       " [ Link ] ; first\r\n"
			       "\tPeer-Timeout=120S\r\n"
			       "\t\tretry count : 03\r\n"
			       "MAX_MTU\xc2\xa0=\xc2\xa0'1024'\r"
			       "[POOL]\n"
			       "classes = 1m MAX 2,\n"
			       "  classes = 4096 max 64  min8 # small\n"
			       "prefault = YES\n"
			       "HugePages = 1\n"
			       "\xef\xbb\xbf[context]\n"
			       "device = \"PCI: 3B:00.0\"\n"
			       "protocol = RoCE v2\n"
			       "service_class = Low-Latency\n"
			       "sq_entries = 64   \n"
			       "cq_entries = 4096\t; four thousand\n"
			       "max_message = 4M\n"
			       "poll = True\n"
			       "poll_idle = 0.25ms\n"
			       "same_node = no\n"
			       "connect_timeout = 1.5 sec"));
	expect_first(_metadata);
}

TEST_F(scratch, utf16_reads_alike)
{
	char wide[2 * sizeof(first_format)];

	for (int big = 0; big < 2; big++) {
		memset(wide, 0, sizeof(wide));
		wide[big] = '\xff';
		wide[!big] = '\xfe';
		for (size_t i = 0; first_format[i]; i++)
			wide[2 + 2 * i + big] = first_format[i];
		EXPECT_EQ(0, read_bytes(wide, sizeof(wide)));
		expect_first(_metadata);
	}
	EXPECT_EQ(-EINVAL, read_bytes(wide, sizeof(wide) - 1));
	EXPECT_HAS(config.why, "UTF-16");
}

TEST_F(scratch, variables_read_alike_and_others_are_harmless)
{
	static char *const variables[] = {
		"WEFT_DEVICE=pci:00000000:3B:00.0",
		"WEFT_PROTOCOL=RoCEv2",
		"WEFT_SERVICE_CLASS=low_latency",
		"WEFT_SQ_ENTRIES= 64\r",
		"WEFT_CQ_ENTRIES=4096",
		"WEFT_MAX_MESSAGE=4194304",
		"WEFT_POLL=1",
		"WEFT_POLL_IDLE=250us",
		"WEFT_SAME_NODE=0",
		"WEFT_CONNECT_TIMEOUT=1.5s",
		"WEFT_POOL_CLASSES=1M max 2,4K min 8 max 64",
		"WEFT_POOL_PREFAULT=on",
		"WEFT_POOL_HUGE_PAGES=on",
		"WEFT_LINK_PEER_TIMEOUT=120000ms",
		"WEFT_LINK_RETRY_COUNT=3",
		"WEFT_LINK_MAX_MTU=1k",
		"WEFT_CACHE=/nowhere",
		"WEFT_SOAK=1",
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		putenv(variables[i]);
	EXPECT_EQ(0, read_text(""));
	expect_first(_metadata);
}

TEST_F(scratch, bad_value_is_named_with_its_line)
{
	static const char *const cases[][3] = {
		{ "context", "device", "gpu:0" },
		{ "context", "device", "cpu:" },
		{ "context", "device", "cpu:-1" },
		{ "context", "device", "cuda:4294967296" },
		{ "context", "device", "pci:0000:3b:20.0" },
		{ "context", "device", "pci:3b:00" },
		{ "context", "device", "mlx5_0,mlx5_1" },
		{ "context", "protocol", "roce" },
		{ "context", "service_class", "1" },
		{ "context", "sq_entries", "0" },
		{ "context", "sq_entries", "65537" },
		{ "context", "sq_entries", "4294967297" },
		{ "context", "sq_entries", "1.000" },
		{ "context", "sq_entries", "1,000" },
		{ "context", "sq_entries", "1 000" },
		{ "context", "sq_entries", "64-" },
		{ "context", "max_message", "-1" },
		{ "context", "max_message", "4 MB" },
		{ "context", "max_message", "0.3K" },
		{ "context", "max_message", "18446744073709551616" },
		{ "context", "max_message", "16777216 TiB" },
		{ "context", "poll", "-1" },
		{ "context", "poll", "maybe" },
		{ "context", "poll_idle", "1001 ms" },
		{ "context", "connect_timeout", "5" },
		{ "context", "connect_timeout", "1500 us" },
		{ "context", "connect_timeout", "1,5 s" },
		{ "link", "peer_timeout", "999 ms" },
		{ "link", "peer_timeout", "30.000 ms" },
		{ "link", "retry_count", "8" },
		{ "link", "max_mtu", "1500" },
		{ "link", "max_mtu", "128" },
		{ "link", "max_mtu", "8K" },
		{ "link", "strategy", "fast" },
		{ "link", "strategy", "1" },
		{ "link", "class_tos", "1,2,3" },
		{ "link", "class_tos", "1,2,3,4,5" },
		{ "link", "class_tos", "1,,3,4" },
		{ "link", "class_tos", "0,0,0,256" },
	};
	char text[128];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(text, sizeof(text), "\r\n[%s]\r\n%s = %s\r\n", cases[i][0], cases[i][1],
			 cases[i][2]);
		EXPECT_EQ(-EINVAL, read_text(text));
		snprintf(text, sizeof(text), "weft.conf:3: %s takes ", cases[i][1]);
		EXPECT_HAS(config.why, text);
		snprintf(text, sizeof(text), ", not '%s'", cases[i][2]);
		EXPECT_HAS(config.why, text);
	}
}

TEST_F(scratch, first_bad_line_is_named)
{
	static const char *const cases[][2] = {
		{ "[context]\ndevise = x\npol = 1\n", ":2: unknown key 'devise'" },
		{ "[context]\n\033[2J = 1\n", ":2: unknown key '\\x1b[2J'" },
		{ "\n[links]\n", ":2: unknown section [links]" },
		{ "[pool]\n\f[links]\n", ":2: unknown section [links]" },
		{ "[pool] prefault = on\n", ":1: expected a [section] alone" },
		{ "[pool\n", ":1: expected a [section] alone" },
		{ "poll = on\n", ":1: poll belongs under [context]" },
		{ "[context]\nmax_mtu = 256\n", ":2: max_mtu belongs under [link]" },
		{ "[context]\npoll = on\n\nPOLL = off\n", ":4: poll is already set on line 2" },
		{ "[context]\ndevice = # later\n", ":2: device has no value" },
		{ "[context]\npoll\nwhat = 1\n", ":2: expected key = value" },
		{ "[context]\ndevice = rxe0\n  rxe1\n", ":3: expected key = value" },
		{ "[pool]\nclasses = 4K, 0\n", ":2: a class of the pool is like" },
		{ "[pool]\nclasses = 4K,,8K\n", ":2: a class of the pool is like" },
		{ "[pool]\nclasses = 4K min 1 min 2\n", "'4K min 1 min 2'" },
		{ "[pool]\nclasses = 4K max 0 max 2\n", "'4K max 0 max 2'" },
		{ "[pool]\nclasses = 4K max 4294967296\n", "'4K max 4294967296'" },
		{ "[pool]\nclasses = 4K min 3 max 2\n", "minimum above its maximum" },
		{ "[pool]\nclasses = 4K\nclasses = 4096\n", ":3: two classes" },
		{ "[pool]\nclasses = 65,536\n", ":2: write numbers without commas" },
		{ "[pool]\nclasses = 1,2,3,4,5,6,7,8,9\n", "one more: '9'" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EINVAL, read_text(cases[i][0]));
		EXPECT_HAS(config.why, cases[i][1]);
	}
	EXPECT_EQ(-EINVAL, read_bytes("[context]\npoll = on\0ly\n", 23));
	EXPECT_HAS(config.why, ":2: a NUL byte");
}

TEST_F(scratch, long_line_is_never_split)
{
	char text[2048];

	snprintf(text, sizeof(text), "[context]\n#%500s poll = on\nsq_entries = 8 #%500s\n", "",
		 "x");
	EXPECT_EQ(0, read_text(text));
	EXPECT_EQ(0, config.options.flags);
	EXPECT_EQ(8, config.options.sq_entries);
	for (int digits = 150; digits < 250; digits++) {
		snprintf(text, sizeof(text), "[context]\nsq_entries = %0*d\n", digits, 128);
		if (read_text(text))
			EXPECT_HAS(config.why, ":2: the line is over");
		else
			EXPECT_EQ(128, config.options.sq_entries);
	}
	EXPECT_NE('\0', config.why[0]);
}

TEST_F(scratch, only_the_default_file_may_be_missing)
{
	static const char *const cases[][2] = {
		{ "absent", "absent: cannot open the file that WEFT_CONFIG names: No such file" },
		{ "/", "/: cannot read the configuration: Is a directory" },
		{ "/dev/zero", "too long for a configuration" },
	};

	setenv("WEFT_CONFIG", "", 1);
	EXPECT_EQ(0, weft_config_read(&config, "absent"));
	put_file("default", "[context]\nsq_entries = 8\n");
	EXPECT_EQ(0, weft_config_read(&config, "default"));
	EXPECT_EQ(8, config.options.sq_entries);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		setenv("WEFT_CONFIG", cases[i][0], 1);
		EXPECT_GT(0, weft_config_read(&config, "default"));
		EXPECT_HAS(config.why, cases[i][1]);
	}
}

TEST_F(scratch, long_path_leaves_room_for_the_cause)
{
	char path[512];

	snprintf(path, sizeof(path), "%0200d/%0200d/weft.conf", 1, 2);
	put_file(path, "[context]\ndevice = tpu:0\n");
	setenv("WEFT_CONFIG", path, 1);
	EXPECT_EQ(-EINVAL, weft_config_read(&config, "absent"));
	EXPECT_HAS(config.why, "2/weft.conf:2: device takes");
	EXPECT_HAS(config.why, "not 'tpu:0'");
}

TEST_F(scratch, code_wins_over_variables_and_those_over_the_file)
{
	struct weft_options options = { .size = sizeof(options), .sq_entries = 2, .device = "any" };

	read_text(first_format);
	setenv("WEFT_SQ_ENTRIES", "16", 1);
	setenv("WEFT_CQ_ENTRIES", "32", 1);
	setenv("WEFT_POLL", "off", 1);
	setenv("WEFT_MAX_MESSAGE", "none", 1);
	setenv("WEFT_POOL_CLASSES", "64K", 1);
	setenv("WEFT_PROTOCOL", "", 1);
	ASSERT_EQ(0, weft_load_options(&options, NULL, 0));
	EXPECT_EQ(sizeof(options), options.size);
	EXPECT_EQ(2, options.sq_entries);
	EXPECT_STREQ("any", options.device);
	EXPECT_EQ(32, options.cq_entries);
	EXPECT_EQ(WEFT_SETUP_NO_LOCAL | WEFT_OPTIONS_EXACT, options.flags);
	EXPECT_EQ(0, options.max_message);
	EXPECT_EQ(65536, options.pool.classes[0].size);
	EXPECT_EQ(0, options.pool.classes[1].size);
	EXPECT_EQ(WEFT_POOL_PREFAULT | WEFT_POOL_HUGE, options.pool.flags);
	EXPECT_EQ(WEFT_PROTO_ROCE_V2, options.protocol);

	options.protocol = 0;
	ASSERT_EQ(0, weft_load_options(&options, NULL, 0));
	EXPECT_EQ(0, options.protocol);
}

TEST_F(scratch, only_anyone_opens_access)
{
	static const struct {
		const char *file, *variable;
		uint32_t flag;
	} cases[] = {
		{ "", "", 0 },
		{ "[context]\naccess = user\n", "", 0 },
		{ "[context]\naccess = Anyone\n", "", WEFT_SETUP_ANYONE },
		{ "[context]\naccess = anyone\n", "user", 0 },
		{ "", "anyone", WEFT_SETUP_ANYONE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		setenv("WEFT_ACCESS", cases[i].variable, 1);
		EXPECT_EQ(0, read_text(cases[i].file));
		EXPECT_EQ(cases[i].flag, config.options.flags);
	}
	setenv("WEFT_ACCESS", "on", 1);
	EXPECT_EQ(-EINVAL, read_text(""));
	EXPECT_STREQ("WEFT_ACCESS: access takes user or anyone, not 'on'", config.why);
}

TEST_F(scratch, failed_load_names_the_variable_and_changes_nothing)
{
	struct weft_options options = { .size = sizeof(options) }, before = options;
	char why[WEFT_ERROR_SIZE];

	read_text(first_format);
	setenv("WEFT_POLL", "sometimes", 1);
	EXPECT_EQ(-EINVAL, weft_load_options(&options, why, sizeof(why)));
	EXPECT_STREQ("WEFT_POLL: poll takes on or off, not 'sometimes'", why);
	EXPECT_EQ(0, memcmp(&before, &options, sizeof(options)));
}

TEST_F(scratch, only_given_parameters_are_written)
{
	struct config module = {};

	EXPECT_FALSE(parameters_read("module", &module));
	put_file("module/peer_timeout_ms", "30000\n");
	put_file("module/retry_count", "7\n");
	put_file("module/max_mtu", "2048\n");
	put_file("module/strategy", "balanced\n");
	put_file("module/class_tos", "1,2,3,255\n");
	ASSERT_EQ(0, read_text("[link]\nretry_count = 0\npeer_timeout = 1 min\n"));
	EXPECT_EQ(2, parameters_write("module", &config));
	EXPECT_TRUE(parameters_read("module", &module));
	EXPECT_EQ(60000, module.peer_timeout_ms);
	EXPECT_EQ(0, module.retry_count);
	EXPECT_EQ(2048, module.max_mtu);
	EXPECT_EQ(0xff030201, module.class_tos);
}

static const char *first_line(const char *path)
{
	static char line[64];
	FILE *file = fopen(path, "re");

	if (!file || !fgets(line, sizeof(line), file))
		abort();
	fclose(file);
	return line;
}

TEST_F(scratch, words_and_lists_are_written_as_the_module_spells_them)
{
	put_file("module/strategy", "adaptive\n");
	put_file("module/class_tos", "0,0,0,0\n");
	ASSERT_EQ(0, read_text("[link]\nstrategy = Latency\nclass_tos = 0, 104 ,8,184\n"));
	EXPECT_EQ(2, parameters_write("module", &config));
	EXPECT_STREQ("latency\n", first_line("module/strategy"));
	EXPECT_STREQ("0,104,8,184\n", first_line("module/class_tos"));
}

TEST_HARNESS_MAIN
