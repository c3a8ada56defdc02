"""Runs one tree of qprof, as one user, in one folder."""
import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import isolation, processes
from .layout import BUILD, LIBDIR, SANITIZED
from .processes import Result, Variables
from .results import Json, Report, check_sums, parse_witness


@dataclass
class Recording:
    trace: Path
    stdout: str
    stderr: str
    returncode: int

    @property
    def witness(self) -> dict[str, Json]:
        witness = parse_witness(self.stdout)
        assert witness, "the program printed no figures of its own"
        return witness


@dataclass
class Qprof:
    """The methods' keyword options are those of processes.run()."""

    folder: Path
    prefix: Path = BUILD
    user: int | None = None
    env: dict[str, object] = field(default_factory=dict)
    _started: list[subprocess.Popen[str]] = field(default_factory=list)
    _recordings: int = 0

    @property
    def path(self) -> Path:
        return self.prefix / "bin/qprof"

    @property
    def lib(self) -> Path:
        return self.prefix / LIBDIR

    def _options(self, env: Variables = None, **options: Any) -> dict[str, Any]:
        if self.user is not None:
            options = {"user": self.user, "group": self.user, "extra_groups": [], **options}
        return {"cwd": self.folder, "env": {**self.env, **(env or {})}, **options}

    def execute(self, *command: object, **options: Any) -> Result:
        """Runs any command to its end."""
        return processes.run(*command, **self._options(**options))

    def spawn(self, *command: object, **options: Any) -> subprocess.Popen[str]:
        """Starts any command. See processes.finish(); close() ends it at the latest."""
        self._started.append(processes.start(*command, **self._options(**options)))
        return self._started[-1]

    def close(self) -> None:
        while self._started:
            processes.end(self._started.pop())

    def run(self, *arguments: object, **options: Any) -> Result:
        isolation.guard(arguments)
        return self.execute(self.path, *arguments, **options)

    def start(self, *arguments: object, **options: Any) -> subprocess.Popen[str]:
        isolation.guard(arguments)
        return self.spawn(self.path, *arguments, **options)

    def json(self, command: str, *arguments: object, **options: Any) -> Any:
        parsed = json.loads(self.run(command, "--format", "json", *arguments, **options).stdout)
        check_sums(parsed)
        return parsed

    def report(self, *arguments: object, **options: Any) -> Report:
        """A Recording stands for its trace."""
        words = [word.trace if isinstance(word, Recording) else word for word in arguments]
        return Report(self.json("report", *words, **options))

    def record(self, *command: object, options: Sequence[object] = (), **more: Any) -> Recording:
        """`qprof record -o NEW_FOLDER OPTIONS -- COMMAND`"""
        self._recordings += 1
        trace = self.folder / f"trace-{self._recordings}"
        done = self.run("record", "-o", trace, *options, "--", *command, **more)
        return Recording(trace, done.stdout, done.stderr, done.returncode)

    def plugin_env(self) -> dict[str, object]:
        """What babeltrace2 or its Python bindings need to load the plugin."""
        env: dict[str, object] = {"BABELTRACE_PLUGIN_PATH": self.lib / "babeltrace2/plugins"}
        if SANITIZED:
            runtime = processes.run("gcc", "-print-file-name=libasan.so").stdout.strip()
            # ASan looks for __cxa_throw only at the start, and babeltrace2 2.1's plugins throw.
            env |= {"LD_PRELOAD": f"{runtime} libstdc++.so.6", "ASAN_OPTIONS": "detect_leaks=0"}
        return env

    def babeltrace(self, *arguments: object, env: Variables = None, **options: Any) -> Result:
        env = {**self.plugin_env(), **(env or {})}
        return self.execute("babeltrace2", *arguments, env=env, **options)

    def copy(self, file: Path) -> Path:
        """A copy in the folder, which this user can reach and a test may change."""
        copied = Path(shutil.copy(file, self.folder))
        if self.user is not None:
            os.chown(copied, self.user, self.user)
        return copied
