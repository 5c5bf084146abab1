# SPDX-License-Identifier: GPL-2.0
"""Which programs run in which configuration, for each goal. The longest suites come first."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
PROGRAMS = TOP / "build/selftests"
PROGRAMS_32 = TOP / "build/32/selftests"
SOURCES = TOP / "selftests"
EXAMPLES = SOURCES / "release/examples"
INSTALL = SOURCES / "release/install"
PYTHON = SOURCES / "interop/python"
# Their two sides can be two processes on a node that has no device.
LOCAL = ["atomic", "backpressure", "bad_input", "blob", "collective", "dmabuf", "fence", "group",
         "group_failure", "isolation", "key", "lease", "message", "page_fault", "pointer", "region",
         "same_node", "sqpoll", "stream", "tag", "transfer", "user", "vector", "window"]
# The sanitizer kernel takes over 20 minutes for all. These have the most to race with.
DEBUG = ["backpressure", "fence", "group_failure", "lease", "message", "page_fault", "pointer",
         "same_node"]
# The quick programs, which between them reach every layer of the module
CROSS_SECTION = ["atomic", "bad_input", "blob", "collective", "connect", "dmabuf", "fence", "ioctl",
                 "isolation", "message", "page_fault", "pointer", "same_node", "sqpoll", "stat",
                 "stream", "tag", "transfer", "user", "vector", "window", "wire_message",
                 "wire_rendezvous"]
# Scripts that need no guest. The build links them beside the programs.
HOST_SCRIPTS = ["abi", "docs", "model", "parsers", "report"]
# Of scripts/deps, by suite
NEEDS = {"mpi": "bench", "torch": "torch"}
SANITIZER = "--kernel debug --cpus 2"


@dataclass(frozen=True)
class Suite:
    programs: list[Path]
    vm: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    nodes: int = 2
    args: str = ""


def programs_in(*folders: str) -> list[Path]:
    """The C tests of these folders. No two share a name, so all are built into one directory."""
    return sorted(PROGRAMS / source.stem
                  for folder in folders for source in (SOURCES / folder).rglob("*_test.c"))


def local_suite(vm: str) -> Suite:
    programs = [*(PROGRAMS / f"{name}_test" for name in LOCAL), EXAMPLES / "c_examples_test"]
    return Suite(programs, f"--transport none --cpus 2 {vm}", nodes=1, args="-F rdma")


def pair_suite(vm: str) -> Suite:
    apart = ["multi_peer_test", "multirail_test", "reboot_test"]
    programs = programs_in("api", "protocol", "recovery", "security", "tool")
    return Suite([p for p in programs if p.name not in apart], vm)


def in_32_bits(suite: Suite) -> Suite:
    """But for the wire peer, which needs the host's rdma-core."""
    native = programs_in("protocol")
    return replace(suite, programs=[p if p in native else PROGRAMS_32 / p.name
                                    for p in suite.programs])


def one(program: str, vm: str | None, nodes: int = 2, **env: str) -> Suite:
    """The caller's variables win."""
    return Suite([PROGRAMS / program], vm, {k: os.environ.get(k, v) for k, v in env.items()}, nodes)


def host_suite() -> Suite:
    return Suite([*programs_in("unit"), *(PROGRAMS / f"{name}_test" for name in HOST_SCRIPTS),
                  INSTALL / "stage_test"])


def check_suites() -> dict[str, Suite]:
    return {
        "quick": Suite([PROGRAMS / f"{name}_test" for name in CROSS_SECTION], "--timeout 600"),
        "host": host_suite(),
    }


def test_suites() -> dict[str, Suite]:
    """Those that mostly compute alternate with those that mostly wait."""
    return {
        "debug": Suite([*(PROGRAMS / f"{name}_test" for name in DEBUG),
                        PROGRAMS / "alloc_fail_test"], f"{SANITIZER} --timeout 2400"),
        "6.12": pair_suite("--timeout 2400"),
        "torch": Suite([PYTHON / "torch_backend_test", PYTHON / "python_examples_test"],
                       "--memory 2048 --timeout 1800"),
        "6.1-siw-32": in_32_bits(pair_suite("--kernel 6.1 --transport siw --param strict=1 "
                                            "--timeout 2400")),
        "rails": one("multirail_test", "--rails 2 --timeout 900"),
        "fuzz": one("ring_fuzz_test", f"{SANITIZER} --timeout 600", nodes=1),
        "lab": Suite([SOURCES / "lab/lab_test"]),
        "quartet": Suite([PROGRAMS / "multi_peer_test", PROGRAMS / "collective_test"],
                         "--param strict=1 --timeout 600", nodes=4),
        "chaos": one("chaos_test", "--rails 2 --timeout 600", nodes=3),
        "host": host_suite(),
        "scale": one("scale_test", "--timeout 600"),
        "local": local_suite("--timeout 900"),
        "reboot": one("reboot_test", "--timeout 300", nodes=3),
        "release": Suite([EXAMPLES / "last_release_test"],
                         "--transport none --cpus 2 --timeout 600", nodes=1),
        "python": Suite([PYTHON / "python_package_test"], "--timeout 600"),
    }


def soak_suites() -> dict[str, Suite]:
    return {
        "soak": one("soak_test", "--memory 4096 --timeout 3000", WEFT_SOAK="1"),
        "collectives": one("collective_test", "--timeout 3000", nodes=3, WEFT_SOAK="1"),
        "mpi": Suite([SOURCES / "interop/mpi/mpi_test"], "--timeout 900"),
        "6.1-strict": pair_suite("--kernel 6.1 --param strict=1 --timeout 2400"),
        "siw": pair_suite("--transport siw --timeout 2400"),
        "newest": pair_suite("--kernel newest --timeout 1800"),
        "install": Suite([INSTALL / "install_test"]),
        "6.12-32": in_32_bits(pair_suite("--timeout 2400")),
        "debug-all": pair_suite(f"{SANITIZER} --timeout 5400"),
        "debug-siw": pair_suite(f"{SANITIZER} --transport siw --timeout 5400"),
        "debug-local": local_suite("--kernel debug --timeout 2400"),
        "rails-siw": one("multirail_test", "--rails 2 --transport siw --timeout 900"),
        "rails-debug": one("multirail_test", f"--rails 2 {SANITIZER} --timeout 3600"),
        "chaos-debug": one("chaos_test", "--rails 2 --kernel debug --timeout 3600 "
                           "--param peer_timeout_ms=120000", nodes=3, WEFT_FAULTS="1000"),
        "sweep": one("alloc_fail_test", f"{SANITIZER} --timeout 5400", WEFT_SOAK="1"),
    }


def fuzz_suites() -> dict[str, Suite]:
    """They stop by themselves."""
    return {
        "rings": one("ring_fuzz_test", f"{SANITIZER} --timeout 0", 1, WEFT_FUZZ_SECONDS="1800"),
        "parsers": one("parsers_test", None, WEFT_FUZZ_SECONDS="300"),
        "frames": replace(one("wire_fuzz_test", f"{SANITIZER} --timeout 0", WEFT_SOAK="1",
                              WEFT_FUZZ_SECONDS="300"),
                          args="-t mutated_frames_cost_at_most_the_link"),
    }


def coverage_suites() -> dict[str, Suite]:
    known = test_suites() | soak_suites()
    known["debug-all"].programs.append(PROGRAMS / "alloc_fail_test")
    return {name: replace(known[name], vm=f"{known[name].vm} --coverage build/coverage")
            for name in ("debug-all", "rails-debug", "fuzz")}


GOALS = {"check": check_suites, "test": test_suites, "soak": soak_suites, "fuzz": fuzz_suites,
         "coverage": coverage_suites}
