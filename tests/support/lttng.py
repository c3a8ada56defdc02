"""An LTTng session daemon that belongs to the test."""
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from . import isolation, processes
from .needs import need_tool


def listed(xml: str, kind: str) -> list[tuple[str | None, bool]]:
    """(name, is enabled) from `lttng --mi=xml list`. Its plain text differs between versions."""
    return [(each.findtext("{*}name"), each.findtext("{*}enabled") == "true")
            for each in ElementTree.fromstring(xml).iterfind(f".//{{*}}{kind}")]


class SessionDaemon:
    def __init__(self) -> None:
        need_tool("lttng", "lttng-sessiond")
        isolation.need_own_daemon()
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        self.process = processes.start("lttng-sessiond", "--no-kernel", env=None, **quiet)
        processes.wait_until(lambda: self.lttng("list", status=None).returncode == 0, "the daemon")

    def close(self) -> None:
        processes.end(self.process)

    def lttng(self, *arguments: object, **options: Any) -> processes.Result:
        return processes.run("lttng", "--no-sessiond", *arguments, **options)

    @contextmanager
    def session(
        self, trace: Path, *events: str, contexts: Sequence[str] = (), channel: Sequence[str] = ()
    ) -> Iterator[Path]:
        """A plain session of user-space events, started for the length of the block."""
        self.lttng("create", trace.name, f"--output={trace}")
        try:
            self.lttng("enable-channel", "--userspace", *channel, "channel0")
            self.lttng("enable-event", "--userspace", "--channel=channel0", ",".join(events))
            if contexts:
                self.lttng("add-context", "--userspace", *(f"--type={name}" for name in contexts))
            self.lttng("start")
            yield trace
        finally:
            self.lttng("destroy", trace.name, status=None)
