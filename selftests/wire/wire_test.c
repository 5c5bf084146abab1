// SPDX-License-Identifier: GPL-2.0
/*
 * The module against a second implementation of its wire protocol. The tests are
 * in headers because the harness allows a program only one file of tests.
 */
#include "tests/greetings.h"
#include "tests/endpoints.h"
#include "tests/packets.h"
#include "tests/messages.h"
#include "tests/rendezvous.h"
#include "tests/grants.h"
#include "tests/atomics.h"
#include "tests/violations.h"

TEST_HARNESS_MAIN
