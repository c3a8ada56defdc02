"""Measures qprof beside its peers, and prints each ratio with its target."""
import argparse
import importlib
import os
import pkgutil
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from types import ModuleType

import pytest

from support import Qprof, isolation

from . import topics
from .harness import Bench
from .rows import HEADING


def run_topic(topic: ModuleType, quick: bool) -> Iterator[str]:
    """Prints the rows as they come, and yields their verdicts."""
    with tempfile.TemporaryDirectory(prefix="qprof-bench-") as folder:
        try:
            with closing(Qprof(Path(folder))) as qprof:
                for row in topic.measure(Bench(qprof, quick)):
                    print(row, flush=True)
                    yield row.verdict
        except pytest.skip.Exception as skipped:
            print(f"  skipped: {skipped}")
            yield "skipped"
        except Exception:
            traceback.print_exc(file=sys.stdout)
            yield "broken"


def main() -> int:
    modules = {
        found.name: importlib.import_module(f"{topics.__name__}.{found.name}")
        for found in pkgutil.iter_modules(topics.__path__)
    }
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny workloads: a trial, not figures")
    parser.add_argument("topic", nargs="*", help=", ".join(modules))
    options = parser.parse_args()
    if unknown := set(options.topic) - set(modules):
        parser.error(f"no topic {min(unknown)}: choose from {', '.join(modules)}")
    usual = [name for name, module in modules.items() if not hasattr(module, "ON_REQUEST")]

    print(f"{len(os.sched_getaffinity(0))} CPUs, load average {os.getloadavg()[0]:.1f}\n{HEADING}")
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory(prefix="qprof-home-") as home:
        isolation.enter(Path(home))
        for name in options.topic or usual:
            print(f"\n{name}: {modules[name].__doc__}", flush=True)
            verdicts.update(run_topic(modules[name], options.quick))
    print(f"\n{verdicts['met']} met, {verdicts['MISSED']} missed; "
          f"{verdicts['skipped']} topics skipped, {verdicts['broken']} broken")
    return int(verdicts["broken"] > 0)


sys.exit(main())
