"""Debian's PostgreSQL, Zabbix frontend and Zabbix server, started in the sandbox."""

import gzip
import secrets
import signal
from pathlib import Path

from api import Api
from sandbox import Failure, Sandbox, free_port

SERVER = Path("/usr/sbin/zabbix_server")
SCHEMA = Path("/usr/share/zabbix-server-pgsql")
FRONTEND = Path("/usr/share/zabbix")
PHP = Path("/usr/bin/php")
PACKAGES = "zabbix-server-pgsql zabbix-frontend-php postgresql php-cli php-pgsql"


def installed(path: Path) -> Path:
    if not path.exists():
        raise Failure(f"{path} is missing. Install Debian's {PACKAGES}")
    return path


def start_database(sandbox: Sandbox) -> None:
    """It listens on a socket in the sandbox, and on no port."""
    initdb = max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"),
        default=Path("/usr/lib/postgresql/15/bin/initdb"),
    )
    tools = installed(initdb).parent
    sandbox.run("initdb", [initdb, "-D", "data", "-U", "zabbix", "-E", "UTF8", "--no-sync"])
    sandbox.serve(
        "postgres",
        [tools / "postgres", "-D", "data", "-F", "-h", "", "-k", sandbox.folder, "-p", "5432"],
        stop_with=signal.SIGINT,
    )
    login = ["-h", str(sandbox.folder), "-p", "5432", "-U", "zabbix"]
    sandbox.wait_for(
        "PostgreSQL", lambda: sandbox.run("createdb", [tools / "createdb", *login, "zabbix"])
    )
    for part in ("schema", "images", "data"):
        sql = gzip.decompress(installed(SCHEMA / f"{part}.sql.gz").read_bytes()).decode()
        script = sandbox.write(f"{part}.sql", sql)
        sandbox.run(part, [tools / "psql", *login, "-qX", "-v", "ON_ERROR_STOP=1", "-f", script])


def start_frontend(sandbox: Sandbox, server_port: int) -> Api:
    config = sandbox.write(
        "zabbix.conf.php",
        f"""<?php
$DB = ['TYPE' => 'POSTGRESQL', 'SERVER' => __DIR__, 'PORT' => '5432', 'DATABASE' => 'zabbix',
    'USER' => 'zabbix', 'PASSWORD' => '', 'DOUBLE_IEEE754' => true];
$ZBX_SERVER = '127.0.0.1';
$ZBX_SERVER_PORT = '{server_port}';
""",
    )
    # Debian fixes the configuration's path in this class. A copy that is loaded first takes its
    # place, so /etc is left alone.
    original = installed(FRONTEND / "include/classes/core/CConfigFile.php").read_text()
    system_config = "/etc/zabbix/zabbix.conf.php"
    if system_config not in original:
        raise Failure(f"the frontend in {FRONTEND} is not Debian's: it reads no {system_config}")
    loader = sandbox.write("CConfigFile.php", original.replace(system_config, str(config)))
    port = free_port()
    settings = [f"-dauto_prepend_file={loader}", "-dmemory_limit=512M", "-dmax_execution_time=0"]
    sandbox.serve("php", [installed(PHP), *settings, "-S", f"127.0.0.1:{port}", "-t", FRONTEND])

    api = Api(port)
    sandbox.wait_for("the frontend", lambda: api.log_in("Admin", "zabbix"))
    # Other users of the machine can reach the port.
    password = secrets.token_urlsafe()
    api.call("user.update", {"userid": "1", "passwd": password})
    api.log_in("Admin", password)
    # A new database monitors an agent on this machine, which is none of ours.
    api.call("host.delete", [host["hostid"] for host in api.call("host.get", {})])
    return api


def start_server(sandbox: Sandbox, port: int) -> None:
    settings = {
        "ListenIP": "127.0.0.1",
        "ListenPort": port,
        "NodeAddress": f"127.0.0.1:{port}",
        "LogType": "console",
        "PidFile": sandbox.folder / "zabbix.pid",
        "SocketDir": sandbox.folder,
        "TmpDir": sandbox.folder,
        "DBHost": sandbox.folder,
        "DBPort": 5432,
        "DBName": "zabbix",
        "DBUser": "zabbix",
        "AllowUnsupportedDBVersions": 1,
        # Discovered items get values only after the next update.
        "CacheUpdateFrequency": 2,
        "StartPollers": 2,
        "StartDBSyncers": 1,
        "StartTrappers": 0,
        "StartDiscoverers": 0,
        "StartPingers": 0,
        "StartProxyPollers": 0,
    }
    text = "".join(f"{name}={value}\n" for name, value in settings.items())
    config = sandbox.write("zabbix_server.conf", text)
    sandbox.serve("zabbix_server", [installed(SERVER), "--foreground", "--config", config])
