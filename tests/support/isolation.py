"""Keeps a test run and the machine's own LTTng apart.

Root's daemon ignores LTTNG_HOME, so root gets a /run/lttng and a /dev/shm of its own, in a mount
namespace, and a network of its own with nothing but loopback.
"""
import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Sequence
from pathlib import Path

from .needs import need
from .processes import run

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 1
PRIVATE_FOLDERS = (Path("/run/lttng"), Path("/dev/shm"))

_has_namespaces = False


def enter(home: Path) -> None:
    """Moves this process, and so all that it starts. Call it before starting any thread."""
    global _has_namespaces
    ours = ("QPROF_", "LTTNG_", "DEBUGINFOD_")
    for name in [name for name in os.environ if name.startswith(ours)]:
        del os.environ[name]
    os.environ["LTTNG_HOME"] = str(home)
    if os.geteuid() != 0 or ctypes.CDLL(None).unshare(CLONE_NEWNS | CLONE_NEWNET) != 0:
        return
    run("mount", "--make-rprivate", "/")
    for folder, mode in zip(PRIVATE_FOLDERS, ("755", "1777"), strict=True):
        folder.mkdir(exist_ok=True)
        run("mount", "-t", "tmpfs", "-o", f"mode={mode}", "tmpfs", folder)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    _has_namespaces = True


def need_namespaces() -> None:
    """For a test that mounts something, or counts on being alone in /dev/shm or on a port."""
    need(_has_namespaces, "root with the right to make mount and network namespaces")


def need_own_daemon() -> None:
    if os.geteuid() == 0:
        need_namespaces()


def guard(arguments: Sequence[object]) -> None:
    """Skips the test if this qprof command could reach the machine's own daemon."""
    if arguments and arguments[0] in ("record", "attach"):
        need_own_daemon()


def leftovers() -> set[str]:
    """Shared memory and LTTng daemons of this run: compare before and after.

    LTTng-UST's wait pages are left out: they belong to no daemon and are meant to stay.
    """
    need_namespaces()
    found = {str(path) for path in Path("/dev/shm").iterdir() if "lttng-ust-wait" not in path.name}
    network = os.readlink("/proc/self/ns/net")
    for process in Path("/proc").glob("[0-9]*"):
        try:
            name = (process / "comm").read_text(errors="replace").strip()
            if name.startswith("lttng-") and os.readlink(process / "ns/net") == network:
                found.add(f"{name} {process.name}")
        except OSError:  # it has ended
            continue
    return found
