"""Drives a recording through its control channel, and tests/programs/service.c."""
import json
import socket
import subprocess
from typing import Any

from . import processes
from .qprof import Qprof
from .results import Json


class Controlled:
    """`qprof VERB --control-fd N ARGUMENTS`, once it has said that it started."""

    def __init__(self, qprof: Qprof, verb: str, *arguments: object, **options: Any) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            fd = theirs.fileno()
            self.process = qprof.start(
                verb, "--control-fd", fd, *arguments, pass_fds=[fd], **options
            )
            ours.settimeout(processes.TIMEOUT_S)
            self.channel = ours.makefile("rw")
        self.events: list[Json] = []
        self.started = self.expect("started")

    def expect(self, *kinds: str) -> Json:
        """Reads up to the next event of one of these kinds."""
        for line in self.channel:
            self.events.append(json.loads(line))
            if self.events[-1]["event"] in kinds:
                return self.events[-1]
        said = processes.finish(self.process, status=None).stderr
        raise AssertionError(f"no {kinds} among {self.events}\n{said}")

    def ask(self, command: str) -> Json:
        print(command, file=self.channel, flush=True)
        return self.expect("status", "refused")

    def recorded_bytes(self) -> int:
        return int(self.ask("status")["bytes"])

    def wait_for_calls(self) -> None:
        """Until calls made from now on have been recorded.

        A start alone writes some hundred bytes, in as many steps as the machine's load makes.
        """
        for more in (0, 1500):
            enough = self.recorded_bytes() + more
            processes.wait_until(lambda: self.recorded_bytes() > enough, "more calls")

    def finish(self, command: str = "", status: int = 0) -> processes.Result:
        if command:
            self.ask(command)
        with self.channel:
            return processes.finish(self.process, status)


def service_pid(process: subprocess.Popen[str]) -> int:
    """Waits until the service runs, as that process or below it."""
    assert process.stdout
    words = process.stdout.readline().split()
    assert words[:1] == ["ready"], processes.finish(process, status=None).stderr
    return int(words[1])


def order(process: subprocess.Popen[str], line: str) -> None:
    """Returns when the service has obeyed, or died."""
    assert process.stdin and process.stdout
    print(line, file=process.stdin, flush=True)
    process.stdout.readline()
