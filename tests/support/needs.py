"""A test that cannot run here is skipped, and says why."""
import os
import shutil

import pytest


def need(condition: object, what: str) -> None:
    if not condition:
        pytest.skip(f"needs {what}")


def need_root() -> None:
    need(os.geteuid() == 0, "root")


def need_tool(*names: str) -> None:
    for name in names:
        need(shutil.which(name), f"the program {name}")


def need_cpus(count: int) -> None:
    """The test programs pin themselves to the CPUs from 0 up."""
    need(os.sched_getaffinity(0) >= set(range(count)), f"CPUs 0 to {count - 1}")
