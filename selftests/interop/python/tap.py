# SPDX-License-Identifier: GPL-2.0
"""Runs functions as tests, and speaks TAP."""

import contextlib
import faulthandler
import os
import re
import sys
import time
import traceback

PATIENCE = 600 if os.environ.get("WEFT_SLOW") == "1" else 120


@contextlib.contextmanager
def raises(kind, pattern="", reason=None):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), f"{pattern!r} is not in {str(error)!r}"
        assert reason in (None, getattr(error, "reason", None)), f"{error.reason}: {error}"
    else:
        raise AssertionError(f"no {kind.__name__}")


def found_in(namespace):
    """Its functions named test_*, or those of them that the command line names."""
    return {name[5:]: test for name, test in namespace.items()
            if name.startswith("test_") and name[5:] in (sys.argv[1:] or [name[5:]])}


def attempt(test):
    """A test that hangs ends the process, and shows where."""
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    try:
        test()
        return True
    except BaseException:
        print(re.sub("(?m)^", "# ", traceback.format_exc().rstrip()), flush=True)
        return False
    finally:
        faulthandler.cancel_dump_traceback_later()


def run(tests, judge=attempt):
    print(f"KTAP version 1\n1..{len(tests)}", flush=True)
    failures = 0
    for number, (name, test) in enumerate(tests.items(), 1):
        start = time.monotonic()
        passed = judge(test)
        failures += not passed
        print(f"{'ok' if passed else 'not ok'} {number} {name} # {time.monotonic() - start:.1f} s",
              flush=True)
    sys.exit(bool(failures))
