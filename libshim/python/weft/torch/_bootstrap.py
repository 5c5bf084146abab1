# SPDX-License-Identifier: MIT
"""The bootstrap: the ranks exchange their addresses through the job's store.

The store outlives restarts, so a rank accepts only a value that has its own new address in it.
Two jobs that were given one port share a store, so its keys name the user and the launcher's job.
"""

import os
import time
from collections.abc import Iterator
from typing import Any

import torch.distributed as dist

from .._context import configure
from .._lib import lib

Failure: type[RuntimeError] = getattr(dist, "DistBackendError", RuntimeError)

LONGEST_PAUSE = 0.25
# The variable with a launcher's number of processes, and those that name its job
LAUNCHERS = {
    "OMPI_COMM_WORLD_SIZE": ["PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"],
    "PMI_SIZE": ["PMI_JOBID", "SLURM_JOB_ID"],
    "SLURM_STEP_NUM_TASKS": ["SLURM_JOB_ID", "SLURM_STEP_ID"],
}


def _job(size: int) -> list[str]:
    # Not TORCHELASTIC_RESTART_COUNT: each node's agent counts only its own failures.
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return [os.environ["TORCHELASTIC_RUN_ID"]]
    world = dist.get_world_size() if dist.is_initialized() else size
    # A launcher that started only some of the ranks does not name the others.
    return next(([os.environ.get(name, "") for name in names] for count, names in LAUNCHERS.items()
                 if os.environ.get(count) == str(world)), [])


def key_prefix(size: int) -> str:
    anyone = configure({}).flags & lib.WEFT_SETUP_ANYONE
    return "/".join(["weft", "anyone" if anyone else f"user{os.geteuid()}", *_job(size)])


def through_store(store: Any, rank: int, size: int, timeout: float, addr: bytes) -> list[bytes]:
    end, prefix = time.monotonic() + timeout, key_prefix(size)

    def values(owner: int) -> Iterator[bytes]:
        who = f"rank {owner}" if owner else "rank 0, which may be waiting for another"
        who += f" (under {prefix} in the store)"
        pause = 0.005
        try:
            while time.monotonic() < end:
                yield bytes(store.get(f"{prefix}/{owner}"))
                time.sleep(pause)
                pause = min(pause * 1.5, LONGEST_PAUSE)
        except RuntimeError as error:
            raise Failure(f"weft: cannot form the group: no word from {who}: {error}") from error
        raise Failure(f"weft: cannot form the group: no word from {who}, within {timeout:g} s")

    if rank == 0:
        store.set(f"{prefix}/0", addr)
        addrs = [addr] + [next(value[len(addr):] for value in values(other)
                               if value.startswith(addr)) for other in range(1, size)]
        store.set(f"{prefix}/0", b"".join(addrs))
        return addrs

    addrs, answered = [], b""
    tables = values(0)
    while addr not in addrs:
        table = next(tables)
        addrs = [table[at:at + len(addr)] for at in range(0, len(table), len(addr))]
        if addrs[0] != answered:
            answered = addrs[0]
            store.set(f"{prefix}/{rank}", answered + addr)
    return addrs
