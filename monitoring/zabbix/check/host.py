"""The template in Zabbix, a host that uses it, and what Zabbix has stored for that host."""

from dataclasses import dataclass
from pathlib import Path

from api import Api
from sandbox import Failure

TEMPLATE = Path(__file__).resolve().parent.parent / "template.yaml"
TEMPLATE_NAME = "jfr flows by HTTP"
SECRET_MACRO = 1
UNSUPPORTED = "1"


@dataclass(frozen=True)
class Flow:
    """A discovered flow, with the values of its items, oldest first."""

    key: str
    graphs: list[str]
    titles: list[str]
    snapshots: list[str]
    response_times: list[float]
    p99s: list[float]
    throughputs: list[float]


def import_template(api: Api) -> None:
    parts = ("groups", "templates", "items", "triggers", "discoveryRules", "graphs")
    rules = {part: {"createMissing": True} for part in parts}
    source = TEMPLATE.read_text(encoding="utf-8")
    api.call("configuration.import", {"format": "yaml", "source": source, "rules": rules})


class Host:
    def __init__(self, api: Api, name: str, url: str, token: str | None = None) -> None:
        self._api = api
        macros: list[dict[str, object]] = [
            {"macro": "{$JFR.URL}", "value": url},
            {"macro": "{$JFR.INTERVAL}", "value": "1s"},
        ]
        if token:
            macros.append({"macro": "{$JFR.TOKEN}", "value": token, "type": SECRET_MACRO})
        templates = {"output": ["templateid"], "filter": {"host": TEMPLATE_NAME}}
        host = {
            "host": name,
            "groups": [{"groupid": api.call("hostgroup.create", {"name": name})["groupids"][0]}],
            "templates": api.call("template.get", templates),
            "macros": macros,
        }
        self._ids = api.call("host.create", host)["hostids"]

    def errors(self) -> list[str]:
        """What Zabbix holds against any item or discovery rule."""
        return [
            f"{item['key_']}: {item['error']}"
            for method in ("item.get", "discoveryrule.get")
            for item in self._api.call(method, {"hostids": self._ids})
            if item["state"] == UNSUPPORTED or item["error"]
        ]

    def problems(self) -> list[str]:
        return [each["name"] for each in self._api.call("problem.get", {"hostids": self._ids})]

    def flows(self) -> list[Flow]:
        if errors := self.errors():
            raise Failure("; ".join(errors))
        items = self._api.call("item.get", {"hostids": self._ids})
        graphs = self._api.call("graph.get", {"hostids": self._ids, "expandName": True})
        values: dict[str, list[str]] = {item["itemid"]: [] for item in items}
        for value_type in {item["value_type"] for item in items}:
            query = {"hostids": self._ids, "history": value_type, "sortfield": "clock"}
            for row in self._api.call("history.get", query):
                values.setdefault(row["itemid"], []).append(row["value"])
        history = {item["key_"]: values[item["itemid"]] for item in items}

        def flow(key: str) -> Flow:
            def numbers(item: str) -> list[float]:
                return [float(value) for value in history[f"jfr.flow.{item}[{key}]"]]

            return Flow(
                key=key,
                graphs=sorted(graph["name"] for graph in graphs if key in graph["name"]),
                titles=history[f"jfr.flow.title[{key}]"],
                snapshots=history[f"jfr.flow.snapshot[{key}]"],
                response_times=numbers("response_time"),
                p99s=numbers("p99"),
                throughputs=numbers("throughput"),
            )

        prefix = "jfr.flow.title["
        return [flow(name[len(prefix) : -1]) for name in history if name.startswith(prefix)]


def expect(what: str, found: object, expected: object) -> None:
    if found != expected:
        raise Failure(f"{what}: expected {expected!r}, found {found!r}")
