"""What the example does not show, from a stand-in: odd labels, idle flows, an outage, a restart."""

import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from api import Api
from host import Host, expect
from sandbox import Sandbox

ODD = "say \"hi\" \\ 'x'\n<b>&amp;</b> {$JFR.URL} {$JFR.TOKEN} {#KEY} {?1+1} é😀"
ODD_NAME = "say \"hi\" \\ 'x' <b>&amp;</b> ($JFR.URL) ($JFR.TOKEN) (#KEY) (?1+1) é😀"
LONG = "é" * 50 + "😀" * 300 + "z" * 27
LONG_NAME = "é" * 50 + "..." + "z" * 27
# Key, title, name in Zabbix, response time. Two keys are equal if read as numbers.
FLOWS = [
    ("00000000000001e1", ODD, ODD_NAME, 0.25),
    ("0000000000000010", LONG, LONG_NAME, 0.000000125),
    ("aaaaaaaaaaaaaaaa", LONG, LONG_NAME, 2.0),
    ("bbbbbbbbbbbbbbbb", "idle", "idle", None),
]
BUSY = {
    "monitoring": "1s",
    "overflows": [{"location": "a.rs:1:1", "reason": "too many flows", "runs": 1}],
    "flows": [
        {
            "key": key,
            "title": title,
            "name": title,
            "response_time": time,
            "p99_ns": round(time * 2e9) if time else None,
            "throughput": 4.5 if time else 0,
            "snapshot": f"Flow: {title}\n  figures",
        }
        for key, title, _, time in FLOWS
    ],
}


class EdgeCases:
    def __init__(self, sandbox: Sandbox, api: Api) -> None:
        self._sandbox = sandbox
        self._answer: tuple[int, object] = (200, BUSY)
        token = secrets.token_hex()
        cases = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                let_in = self.headers["Authorization"] == f"Bearer {token}"
                status, body = cases._answer if let_in else (401, {})
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body, ensure_ascii=False).encode())

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = sandbox.cleanup.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sandbox.cleanup.callback(server.shutdown)
        self._host = Host(api, "stand-in", f"http://127.0.0.1:{server.server_port}", token)

    def check(self) -> None:
        self._sandbox.wait_for("the stand-in's values", self._labels_stay_text)
        print("stand-in: odd labels stay text, an idle flow stays supported, an overflow is seen")
        self._answer = (503, {})
        self._sandbox.wait_for("the outage", lambda: self._only_the_request_fails("503"))
        self._answer = (200, {"monitoring": "off", "overflows": [], "flows": []})
        self._sandbox.wait_for("the switch", lambda: self._only_the_request_fails("is off"))
        print("stand-in: an outage, and monitoring that is off, fail the master item alone")
        self._answer = (200, {"monitoring": "1s", "overflows": [], "flows": []})
        self._sandbox.wait_for("the restart", self._unlisted_flows_are_idle)
        print("stand-in: after a restart, flows keep their items, with throughput 0")

    def _labels_stay_text(self) -> None:
        found = {flow.key: flow for flow in self._host.flows()}
        expect("keys", set(found), {key for key, *_ in FLOWS})
        for key, title, name, time in FLOWS:
            flow = found[key]
            graphs = [f"Flow {name} ({key}): {what}" for what in ("response time", "throughput")]
            expect("graphs", flow.graphs, graphs)
            expect("titles", flow.titles, [title])
            expect("snapshots", flow.snapshots, [f"Flow: {title}\n  figures"] if time else [])
            expect("response times", set(flow.response_times), {time} if time else set())
            expect("p99", set(flow.p99s), {2 * time} if time else set())
            expect("throughputs", set(flow.throughputs), {4.5 if time else 0})
        expect("problems", self._host.problems(), ["Flows: a limit of the profiler was passed"])

    def _only_the_request_fails(self, cause: str) -> None:
        errors = self._host.errors()
        expect("unsupported items", [error.split(":")[0] for error in errors], ["jfr.flows"])
        expect(f"{cause!r} in {errors[0]!r}", cause in errors[0], True)

    def _unlisted_flows_are_idle(self) -> None:
        last = [flow.throughputs[-1] for flow in self._host.flows()]
        expect("last throughputs", last, [0] * len(FLOWS))
        expect("problems", self._host.problems(), [])
