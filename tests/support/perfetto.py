"""Reads a Perfetto export with protoc."""
import ast
from collections import defaultdict
from pathlib import Path
from typing import Any

from .layout import ROOT
from .needs import need_tool
from .qprof import Qprof


def read_perfetto(qprof: Qprof, path: Path) -> list[Any]:
    """The packets, as protoc reads them. Every field's value is a list."""
    need_tool("protoc")
    text = qprof.execute("sh", "-c", 'protoc -I "$0" --decode=pf.Trace perfetto.proto < "$1"',
                         ROOT / "analyzer/output/exports", path).stdout
    open_messages: list[Any] = [defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            open_messages.pop()
        elif line.endswith("{"):
            open_messages.append(defaultdict(list))
            open_messages[-2][line.split()[0]].append(open_messages[-1])
        else:
            value: Any
            key, _, value = line.partition(": ")
            if value.startswith('"'):
                value = ast.literal_eval("b" + value).decode()
            elif value.lstrip("-").isdigit():
                value = int(value)
            open_messages[-1][key].append(value)
    return list(open_messages[0]["packet"])


def events_of(bundle: Any) -> list[Any]:
    """Its events, with each compact wake-up as a plain one that has flags."""
    return list(bundle["event"]) + [
        defaultdict(list, timestamp=compact["waking_timestamp"],
                    common_flags=compact["waking_common_flags"],
                    sched_waking=[{"pid": compact["waking_pid"]}])
        for compact in bundle["compact_sched"]]
