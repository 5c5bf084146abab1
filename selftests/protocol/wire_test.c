// SPDX-License-Identifier: GPL-2.0
/*
 * The module against a second implementation of its wire protocol. The tests are
 * in headers because the harness allows a program only one file of tests.
 */
#include "tests/greetings.h"
#include "tests/endpoints.h"
#include "tests/users.h"
#include "tests/blobs.h"
#include "tests/keys.h"
#include "tests/packets.h"
#include "tests/messages.h"
#include "tests/deferrals.h"
#include "tests/rendezvous.h"
#include "tests/trims.h"
#include "tests/previews.h"
#include "tests/urgency.h"
#include "tests/streams.h"
#include "tests/grants.h"
#include "tests/windows.h"
#include "tests/atomics.h"
#include "tests/leases.h"
#include "tests/groups.h"
#include "tests/resuming.h"
#include "tests/rekeying.h"
#include "tests/violations.h"
#include "tests/trespass.h"
#include "tests/bounds.h"
#include "tests/strays.h"
#include "tests/fuzz.h"

TEST_HARNESS_MAIN
