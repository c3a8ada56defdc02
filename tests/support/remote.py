"""A real lttng-relayd and a real sshd on the tests' loopback, which end with their Qprof."""
import getpass
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

from . import isolation
from .needs import need_tool
from .processes import wait_until
from .qprof import Qprof


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        any_port = ("127.0.0.1", 0)
        servers = [stack.enter_context(socket.create_server(any_port)) for _ in range(count)]
        ports = [server.getsockname()[1] for server in servers]
    return ports


def listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Relay:
    def __init__(self, qprof: Qprof, address: str = "127.0.0.1") -> None:
        need_tool("lttng-relayd")
        isolation.need_own_daemon()
        control, data, self.live = ports = free_ports(3)
        self.folder = qprof.folder / "relayed"
        self.url = f"net://127.0.0.1:{control}:{data}"
        options = [f"-{flag}tcp://{address}:{ports[at]}" for at, flag in enumerate("CDL")]
        self.process = qprof.spawn("lttng-relayd", *options, "-o", self.folder)
        wait_until(lambda: all(map(listens, ports)), "the relay")

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.folder.glob("**/qprof_0"))


def start_sshd(qprof: Qprof, keys: Path) -> str:
    """Returns a USER@HOST that the ssh of `qprof` can log in to."""
    need_tool("sshd", "ssh", "ssh-keygen")
    isolation.need_namespaces()
    qprof.execute("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / "key")
    Path("/run/sshd").mkdir(exist_ok=True)
    [port] = free_ports(1)
    settings = {
        "ListenAddress": f"127.0.0.1:{port}", "HostKey": keys / "key", "PidFile": "none",
        "AuthorizedKeysFile": keys / "key.pub", "StrictModes": "no", "UsePAM": "no",
        "PasswordAuthentication": "no", "LogLevel": "ERROR", "MaxStartups": 30,
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    qprof.spawn(shutil.which("sshd"), "-D", "-e", "-f", "/dev/null", *options)
    wait_until(lambda: listens(port), "sshd")
    (keys / "known").write_text(f"[127.0.0.1]:{port} {(keys / 'key.pub').read_text()}")
    qprof.env["QPROF_SSH"] = (
        f"ssh -F none -p {port} -i {keys}/key -oUserKnownHostsFile={keys}/known -oBatchMode=yes"
    )
    return f"{getpass.getuser()}@127.0.0.1"
