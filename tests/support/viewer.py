"""A running `qprof view`, as a script sees it."""
import http.client
import json
import signal
from typing import Any
from urllib.parse import urlencode, urlsplit

from . import processes
from .qprof import Qprof


class Viewer:
    def __init__(self, qprof: Qprof, *arguments: object, **options: Any) -> None:
        no_desktop = dict.fromkeys(("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
        env = no_desktop | options.pop("env", {})
        self.process = qprof.start("view", *arguments, env=env, **options)
        assert self.process.stdout
        self.url = self.process.stdout.readline().strip()
        assert self.url, processes.finish(self.process, status=None).stderr
        address = urlsplit(self.url)
        self.host, self.root = address.netloc, address.path

    def request(
        self, path: str, method: str = "GET", body: Any = None, **headers: str
    ) -> tuple[http.client.HTTPResponse, bytes]:
        connection = http.client.HTTPConnection(self.host, timeout=processes.TIMEOUT_S)
        try:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, body, named)
            response = connection.getresponse()
            return response, response.read()
        finally:
            connection.close()

    def path(self, route: str, **query: object) -> str:
        return f"{self.root}api/{route}?{urlencode(query)}"

    def get(self, route: str, status: int = 200, **query: object) -> Any:
        response, text = self.request(self.path(route, **query))
        assert response.status == status, text
        return json.loads(text)

    def post(self, route: str, status: int = 200, **body: object) -> Any:
        response, text = self.request(self.path(route), "POST", json.dumps(body))
        assert response.status == status, text
        return json.loads(text)

    def wait_until_ready(self, timeout: float = processes.TIMEOUT_S) -> None:
        def is_ready() -> bool:
            return bool(self.get("status")["phase"] == "ready")

        processes.wait_until(is_ready, "the index", timeout)

    def stop(self) -> processes.Result:
        self.process.send_signal(signal.SIGINT)
        return processes.finish(self.process)
