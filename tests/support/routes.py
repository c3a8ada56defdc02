"""Records a linked program through each of the routes that function events can take."""
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .processes import Variables
from .qprof import Qprof, Recording

ROUTES = ("packed", "per-event", "file")


def record_through(
    qprof: Qprof,
    route: str,
    *command: object,
    options: Sequence[object] = (),
    env: Variables = None,
    **more: Any,
) -> Recording:
    """`options` are those of `qprof record`, and mean nothing to a file."""
    if route != "file":
        options = [*options, *["--per-event"] * (route == "per-event")]
        return qprof.record(*command, options=options, env=env, **more)
    file = qprof.folder / "program.ptrace"
    done = qprof.execute(*command, env={"QPROF_FILE": file.name, **(env or {})}, **more)
    return Recording(file, done.stdout, done.stderr, done.returncode)


def call_paths(qprof: Qprof, trace: Path) -> dict[str, tuple[int, int]]:
    """The complete and the incomplete calls of each path, such as "main/a/b"."""
    paths = {}
    stack: list[str] = []
    for node in qprof.report("--tree", trace)["tree"]:
        stack[node["depth"]:] = [node["name"]]
        paths["/".join(stack)] = (node["calls"], node["incomplete"])
    return paths
