"""A temporary folder and the processes that run in it, all gone when the check ends."""

import os
import pwd
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Command = Sequence[str | Path]

PATIENCE_SECONDS = 180
STOP_SECONDS = 20
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Failure(Exception):
    """Why the check did not pass."""


@dataclass(frozen=True)
class Process:
    name: str
    child: "subprocess.Popen[bytes]"
    log: Path

    def failure(self) -> Failure:
        tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-20:])
        return Failure(f"{self.name} ended with status {self.child.returncode}:\n{tail}")

    def stop(self, how: signal.Signals) -> None:
        if self.child.returncode is not None:
            return
        self.child.send_signal(how)
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(STOP_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()


class Sandbox:
    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup = cleanup
        self.folder = Path(tempfile.mkdtemp(prefix="jfr-zabbix-"))
        cleanup.callback(shutil.rmtree, self.folder)
        self._servers: list[Process] = []
        # PostgreSQL and Zabbix refuse to run as root.
        self._user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self._hand_over(self.folder)

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text, encoding="utf-8")
        self._hand_over(path)
        return path

    def run(self, name: str, command: Command) -> None:
        """Runs a command to its end."""
        process = self._spawn(name, command, signal.SIGTERM, {})
        if process.child.wait() != 0:
            raise process.failure()

    def serve(
        self,
        name: str,
        command: Command,
        stop_with: signal.Signals = signal.SIGTERM,
        env: Mapping[str, str] | None = None,
    ) -> Process:
        """Starts a command that must run until the check ends."""
        process = self._spawn(name, command, stop_with, env or {})
        self._servers.append(process)
        return process

    def wait_for(self, what: str, attempt: Callable[[], T]) -> T:
        """Repeats `attempt` until it raises no error, or a server has died."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            for server in self._servers:
                if server.child.poll() is not None:
                    raise server.failure()
            try:
                return attempt()
            except (Failure, OSError) as error:
                if time.monotonic() > deadline:
                    raise Failure(f"waited {PATIENCE_SECONDS} s for {what}: {error}") from error
            time.sleep(1)

    def _spawn(
        self, name: str, command: Command, stop_with: signal.Signals, env: Mapping[str, str]
    ) -> Process:
        log = self.folder / f"{name}.log"
        with log.open("wb") as output:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                # Nothing is inherited: a proxy or a PGHOST would lead out of the sandbox.
                env={"PATH": os.defpath, "LANG": "C.UTF-8", "TMPDIR": str(self.folder), **env},
                start_new_session=True,
                user=self._user.pw_uid if self._user else None,
                group=self._user.pw_gid if self._user else None,
                extra_groups=[] if self._user else None,
            )
        process = Process(name, child, log)
        self.cleanup.callback(process.stop, stop_with)
        return process

    def _hand_over(self, path: Path) -> None:
        if self._user:
            os.chown(path, self._user.pw_uid, self._user.pw_gid)


@contextmanager
def open_sandbox() -> Iterator[Sandbox]:
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    with ExitStack() as cleanup:
        try:
            yield Sandbox(cleanup)
        finally:
            # A second Ctrl-C must not cut the cleanup short.
            for number in ENDING_SIGNALS:
                signal.signal(number, signal.SIG_IGN)


def free_port() -> int:
    # Zabbix takes no port above 32767, which is where the kernel's own choice begins.
    for port in random.sample(range(20000, 32768), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise Failure("found no free port on 127.0.0.1")
