"""A client of Zabbix's JSON-RPC API."""

import json
import urllib.request
from typing import Any

from sandbox import Failure

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Api:
    def __init__(self, port: int) -> None:
        self._url = f"http://127.0.0.1:{port}/api_jsonrpc.php"
        self._session: str | None = None

    def log_in(self, user: str, password: str) -> None:
        self._session = None
        self._session = self.call("user.login", {"username": user, "password": password})

    def call(self, method: str, params: object) -> Any:
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        request = urllib.request.Request(
            self._url,
            json.dumps({**body, "auth": self._session}).encode(),
            {"Content-Type": "application/json-rpc"},
        )
        with DIRECT.open(request, timeout=120) as response:
            answer = json.load(response)
        if "error" in answer:
            raise Failure(f"{method}: {answer['error']['message']} {answer['error']['data']}")
        return answer["result"]
