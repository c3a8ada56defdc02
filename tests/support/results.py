"""Reads what qprof and the test programs print."""
import json
from typing import Any

Json = dict[str, Any]
PARTS = ("running_ns", "ready_ns", "blocked_ns", "unknown_ns")


def check_sums(value: Any) -> None:
    """Wherever a wall time comes with its four parts, they make it up and none is negative."""
    if isinstance(value, dict):
        if {"wall_ns", *PARTS} <= value.keys():
            parts = [value[part] for part in PARTS]
            assert sum(parts) == value["wall_ns"], f"the parts do not add up: {value}"
            assert min(parts) >= 0, f"a negative time: {value}"
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            check_sums(item)


def parse_witness(output: str) -> dict[str, Json]:
    """What a program measured of itself, a JSON object a line, by each one's "function"."""
    lines = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return {line["function"]: line for line in lines}


class Report(Json):
    """The JSON of `qprof report`."""

    @property
    def names(self) -> set[str]:
        return {function["name"] for function in self["functions"]}

    @property
    def warnings_but_overhead(self) -> list[str]:
        """Tiny calls, or a busy machine, rightly bring a warning of the hooks' own time."""
        return [text for text in self["warnings"] if not text.startswith("qprof's own time")]

    def function(self, name: str) -> Json:
        return self._only("functions", name)

    def thread(self, name: str) -> Json:
        return self._only("threads", name)

    def _only(self, table: str, name: str) -> Json:
        rows: list[Json] = [row for row in self[table] if row["name"] == name]
        others = [row["name"] for row in self[table][:40]]
        assert len(rows) == 1, f"{len(rows)} {table} are named {name}, among {others}"
        return rows[0]
