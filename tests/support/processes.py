"""Runs commands with a time limit, and fails on a sanitizer's report from any of them."""
import contextlib
import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")
Result = subprocess.CompletedProcess[str]
# Added to the environment; None removes a variable.
Variables = Mapping[str, object] | None

TIMEOUT_S = 120
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|:\d+: runtime error: ")


def start(*command: object, env: Variables = None, **options: Any) -> subprocess.Popen[str]:
    """Starts a process group whose streams are text pipes. `options` are those of Popen."""
    merged: dict[str, object] = {**os.environ, **(env or {})}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    text = {"encoding": "utf-8", "errors": "surrogateescape"}
    defaults: dict[str, Any] = {"start_new_session": True, **pipes, **text}
    return subprocess.Popen(
        [str(word) for word in command],
        env={name: str(value) for name, value in merged.items() if value is not None},
        **(defaults | options),
    )


def end(process: subprocess.Popen[str]) -> None:
    """Ends the process group, politely at first so that it can clean up."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)


def finish(
    process: subprocess.Popen[str],
    status: int | None = 0,
    timeout: float = TIMEOUT_S,
    input: str | None = None,
) -> Result:
    """Waits for the process, which must exit with `status` unless that is None."""
    try:
        stdout, stderr = process.communicate(input, timeout)
    except BaseException:
        end(process)
        raise
    command = shlex.join(process.args)  # type: ignore[arg-type]
    assert not SANITIZER_REPORT.search(stderr or ""), f"{command}\n{stderr}"
    assert status in (None, process.returncode), (
        f"{command} exited with {process.returncode}, not {status}\n{stderr}"
    )
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(
    *command: object,
    status: int | None = 0,
    timeout: float = TIMEOUT_S,
    input: str | None = None,
    **options: Any,
) -> Result:
    return finish(start(*command, **options), status, timeout, input)


def wait_until(condition: Callable[[], T], what: str = "a condition", timeout: float = 30) -> T:
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return value
