"""Checks the template in Debian's Zabbix 6.0: `python3 monitoring/zabbix/check`."""

import argparse
import sys
from pathlib import Path

import servers
from edge_cases import EdgeCases
from host import import_template
from known_load import KnownLoad, build_example
from sandbox import Failure, free_port, open_sandbox


def check(example: Path | None) -> None:
    servers.installed(servers.SERVER)
    if example and not example.is_file():
        raise Failure(f"--example: there is no file {example}")
    example = example or build_example()
    with open_sandbox() as sandbox:
        print(f"starting Zabbix in {sandbox.folder}", flush=True)
        port = free_port()
        servers.start_database(sandbox)
        api = servers.start_frontend(sandbox, port)
        import_template(api)
        edge_cases, known_load = EdgeCases(sandbox, api), KnownLoad(sandbox, api, example)
        servers.start_server(sandbox, port)
        edge_cases.check()
        known_load.check()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--example", type=Path, help="a monitored_service that is already built")
    try:
        check(parser.parse_args().example)
    except (Failure, OSError) as error:
        sys.exit(f"failed: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted")
    print("passed")


if __name__ == "__main__":
    main()
