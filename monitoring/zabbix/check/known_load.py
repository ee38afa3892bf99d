"""The example `monitored_service` under its known load, as Zabbix sees it."""

import json
import math
import re
import shutil
import subprocess
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from api import DIRECT, Api
from host import Flow, Host, expect
from sandbox import Failure, Sandbox, free_port

INTERVAL_SECONDS = 10
# Title, runs in one load, and the seconds that each run sleeps.
LOAD = [
    ("GET /users/{id} cache render", 30, 0.0),
    ("GET /users/{id} cache query render", 10, 0.01),
    ("GET /users/{id}", 5, 0.0),
    ("POST /checkout charge", 3, 0.02),
]


def build_example() -> Path:
    command = "cargo build --features http --example monitored_service --message-format json"
    built = subprocess.run(
        command.split(), check=False, cwd=Path(__file__).parent, stdout=subprocess.PIPE
    )
    if built.returncode != 0:
        raise Failure(f"`{command}` failed")
    programs = (json.loads(line).get("executable") for line in built.stdout.splitlines())
    return Path(next(filter(None, programs)))


class KnownLoad:
    def __init__(self, sandbox: Sandbox, api: Api, example: Path) -> None:
        self._sandbox = sandbox
        port = free_port()
        self._url = f"http://127.0.0.1:{port}"
        # The sandbox's user may have no way into the build's folder.
        sandbox.serve("example", [shutil.copy(example, sandbox.folder), str(port)])
        sandbox.wait_for("the example", lambda: self._request("/jfr/flows"))
        self._host = Host(api, "example", f"{self._url}/jfr")
        # Items get values only once they are discovered, so this first load is not counted.
        self._request("/load", b"")
        self._loaded = datetime.now(UTC)

    def check(self) -> None:
        before = self._sandbox.wait_for("the discovery", self._discovered_and_idle)
        self._request("/load", b"")
        for line in self._sandbox.wait_for("the load's values", lambda: self._counted(before)):
            print(line)

    def _request(self, path: str, body: bytes | None = None) -> bytes:
        with DIRECT.open(self._url + path, body, timeout=60) as response:
            return bytes(response.read())

    def _idle_flows(self) -> dict[str, Flow]:
        flows = self._host.flows()
        expect("titles", sorted(it.titles for it in flows), sorted([title] for title, *_ in LOAD))
        expect("last throughputs", [it.throughputs[-1:] for it in flows], [[0]] * len(LOAD))
        return {flow.titles[0]: flow for flow in flows}

    def _discovered_and_idle(self) -> dict[str, Flow]:
        start = json.loads(self._request("/jfr/flows"))["start_time"]
        if not start or datetime.fromisoformat(start) < self._loaded:
            raise Failure("the last interval may still hold the first load")
        return self._idle_flows()

    def _counted(self, before: dict[str, Flow]) -> list[str]:
        """The load may fall into two intervals, and Zabbix asks several times in each."""
        after, report = self._idle_flows(), []
        for title, runs, sleep in LOAD:
            old, flow = before[title], after[title]
            snapshots = flow.snapshots[len(old.snapshots) :]
            rates = changes(flow.throughputs[len(old.throughputs) :])
            times = changes(flow.response_times[len(old.response_times) :])
            p99s = changes(flow.p99s[len(old.p99s) :])
            counts = [int(re.findall(r"count (\d+)", text)[0]) for text in snapshots]
            expect(f"runs in the snapshots of {title}", sum(counts), runs)
            expect(f"graphs of {title}", len(flow.graphs), 2)
            if not math.isclose(sum(rates) * INTERVAL_SECONDS, runs, rel_tol=0.2):
                raise Failure(f"{runs} runs of {title} gave the throughputs {rates}")
            if not times or not p99s or not all(sleep < time < 5 for time in times + p99s):
                raise Failure(f"{title} sleeps {sleep} s, but took {times}, with p99 {p99s}")
            report += [
                f"example: {title}: throughput {rates}, response time {times}, p99 {p99s}",
                *(f"  graph: {name}" for name in flow.graphs),
                *(f"  | {line}" for text in snapshots for line in text.splitlines()),
            ]
        expect("problems", self._host.problems(), [])
        return report


def changes(values: list[float]) -> list[float]:
    return [value for value, _ in groupby(values) if value]
