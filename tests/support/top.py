"""Reads `qprof top`: its JSON lines, and its screen in a tmux of the test's own."""
import json
import re
import shlex
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import isolation, processes
from .needs import need_tool
from .qprof import Qprof
from .results import Report, check_sums


class Figures(Report):
    """One line of `qprof top --format json`."""

    def calls(self, name: str) -> int:
        return sum(row["calls"] for row in self["functions"] if row["name"] == name)


class Top:
    def __init__(self, qprof: Qprof, *arguments: object, **options: Any) -> None:
        isolation.need_own_daemon()
        self.process = qprof.start("top", "--format=json", "-d", "200ms", *arguments, **options)

    def until(self, condition: Callable[[Figures], object]) -> Figures:
        """The first figures from now on that meet the condition."""
        assert self.process.stdout
        figures = Figures()
        for _, line in zip(range(300), self.process.stdout):
            figures = Figures(json.loads(line))
            check_sums(figures)
            if condition(figures):
                return figures
        raise AssertionError(f"the last figures: {figures}\n{self.interrupt(None).stderr}")

    def interrupt(self, status: int | None = 0) -> processes.Result:
        self.process.send_signal(signal.SIGINT)
        return processes.finish(self.process, status)


class Screen:
    """`qprof top ARGUMENTS`, after which the shell says "exited STATUS"."""

    def __init__(self, qprof: Qprof, sockets: Path, *arguments: object) -> None:
        need_tool("tmux")
        isolation.need_own_daemon()
        self.qprof = qprof
        self.words = ["tmux", "-u", "-f", "/dev/null", "-S", sockets / "tmux"]
        # In the foreground, so that it ends with the test.
        qprof.spawn(*self.words, "-D", env={"SHELL": "/bin/sh", "LC_ALL": "C.UTF-8"})
        processes.wait_until((sockets / "tmux").exists, "tmux")
        command = shlex.join(map(str, [qprof.path, "top", *arguments]))
        script = f"trap : INT; {command}; echo exited $?; read -r _"
        self.tmux("new-session", "-d", "-x", 80, "-y", 24, script)

    def tmux(self, *arguments: object) -> str:
        return self.qprof.execute(*self.words, *arguments).stdout

    def text(self) -> str:
        return self.tmux("capture-pane", "-p")

    def wait_for(self, pattern: str) -> str:
        try:
            found = processes.wait_until(lambda: re.search(pattern, self.text(), re.M), pattern)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.text()}") from None
        assert found
        return found.string

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", *keys)

    def resize(self, columns: int, lines: int) -> None:
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def quit(self, key: str = "q") -> None:
        self.press(key)
        self.wait_for("^exited 0$")
