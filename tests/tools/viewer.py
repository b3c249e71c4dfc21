"""Starts `hindtrace view`, and asks it things."""

import http.client
import json
import re
import subprocess
from typing import Any
from urllib.parse import urlencode


class Viewer:
    """On leaving it, the server has to end cleanly."""

    def __init__(self, *arguments: str, opens: bool = False) -> None:
        self.process = subprocess.Popen(
            ["hindtrace", "view", *([] if opens else ["--no-open"]), *arguments], text=True,
            stdout=subprocess.PIPE)
        assert self.process.stdout
        self.address = self.process.stdout.readline().removesuffix("\n")
        parts = re.fullmatch(r"http://127\.0\.0\.1:(\d+)(/[0-9a-f]{32}/)", self.address)
        assert parts, self.address
        self.port, self.root = int(parts[1]), parts[2]
        self.connection = http.client.HTTPConnection("127.0.0.1", self.port)

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        assert self.process.wait() == 0

    def fetch(self, path: str, method: str = "GET", **headers: str) -> tuple[int, bytes]:
        self.connection.request(method, path, headers=headers)
        response = self.connection.getresponse()
        return response.status, response.read()

    def ask(self, route: str, status: int = 200, **query: object) -> Any:
        """`start` and `end` stand for from and to."""
        named = {{"start": "from", "end": "to"}.get(key, key): part for key, part in query.items()}
        given, body = self.fetch(f"{self.root}api/{route}?{urlencode(named)}")
        assert given == status, (route, query, given, body[:500])
        return json.loads(body)

    def wait(self) -> Any:
        """Until it has everything. Gives the summary."""
        while not self.ask("status", wait=1000)["complete"]:
            pass
        return self.ask("summary")
