"""Throwaway database servers on loopback, for root or an ordinary user."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


def find_program(name):
    """Debian keeps the servers off an ordinary user's PATH."""
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), "/usr/sbin"]
    path = os.environ.get("ARROWDIFF_SERVER_PATH") or os.pathsep.join(map(str, folders))
    return shutil.which(name) or shutil.which(name, path=path)


@contextmanager
def postgresql_server(initdb=None):
    """Yield the port. `postgres` needs no password; every other role does."""
    with postgresql_cluster(initdb) as (port, running), running():
        yield port


@contextmanager
def postgresql_cluster(initdb=None):
    """Yield the port, and a function whose context manager runs the server, as often as wanted."""
    programs = Path(initdb or find_program("initdb")).resolve().parent
    with _home() as (home, account):
        data, port = home / "data", free_port()
        setup = [programs / "initdb", "-D", data, "-U", "postgres", "-E", "UTF8", "--locale=C"]
        subprocess.run([*setup, "-A", "trust", "-N"], check=True, capture_output=True, **account)
        (data / "pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        command = [programs / "postgres", "-D", data, "-p", str(port), "-h", "127.0.0.1"]
        command += ["-c", "wal_level=logical"]
        # The gentler SIGINT never finishes if it comes during crash recovery.
        command += ["-k", "", "-F"]
        yield port, lambda: _running(command, home, account, "ready to accept", signal.SIGQUIT)


@contextmanager
def pgbouncer(server_port):
    """Yield the port of a pool that lends its one connection for a transaction at a time."""
    with _home() as (home, account):
        port = free_port()
        (home / "users").write_text('"postgres" ""\n"tenant" "secret"\n')
        (home / "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server_port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        command = [find_program("pgbouncer"), "pool.ini"]
        with _running(command, home, account, "process up", signal.SIGKILL):
            yield port


@contextmanager
def mariadb_server(*more_settings):
    """Yield the port. `root` needs no password."""
    with _home() as (home, account):
        port = free_port()
        settings = ["--no-defaults", f"--datadir={home / 'data'}", f"--tmpdir={home}"]
        settings += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        setup = [find_program("mariadb-install-db"), *settings, "--skip-test-db"]
        setup += ["--auth-root-authentication-method=normal"]
        subprocess.run(setup, check=True, capture_output=True, **account)
        command = [find_program("mariadbd"), *settings, f"--socket={home / 'socket'}"]
        command += [f"--port={port}", "--bind-address=127.0.0.1", "--skip-name-resolve"]
        command += more_settings
        with _running(command, home, account, "ready for connections", signal.SIGKILL):
            yield port


def find_mysqld():
    """MySQL proper, which `ARROWDIFF_MYSQLD` may name. MariaDB installs a `mysqld` too."""
    program = os.environ.get("ARROWDIFF_MYSQLD") or find_program("mysqld")
    return program if program and "mariadb" not in Path(program).resolve().name else None


@contextmanager
def mysql_server(*more_settings):
    """Yield the port. `root` needs no password, and TLS is on offer with a CA of its own."""
    with _home() as (home, account):
        port = free_port()
        command = [find_mysqld(), "--no-defaults", f"--datadir={home / 'data'}", f"--tmpdir={home}"]
        command += ["--innodb-redo-log-capacity=8M", "--innodb-flush-log-at-trx-commit=0"]
        command += ["--innodb-doublewrite=OFF", "--performance-schema=OFF", "--skip-log-bin"]
        setup = [*command, "--initialize-insecure"]
        subprocess.run(setup, check=True, capture_output=True, **account)
        command += [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={home / 'socket'}"]
        command += more_settings
        with _running([*command, "--mysqlx=OFF"], home, account, "ready for conn", signal.SIGKILL):
            yield port


@contextmanager
def _home():
    """A folder, and the arguments that run a program in it. No server runs as root."""
    with tempfile.TemporaryDirectory(prefix="arrowdiff-server-") as folder:
        account = {"cwd": folder}
        if os.name == "posix" and os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            account["user"] = "nobody"
        yield Path(folder), account


@contextmanager
def _running(command, home, account, ready, stop):
    path = home / "log"
    with (
        path.open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log, **account) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while ready not in path.read_text(errors="replace"):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{path.read_text()}")
                time.sleep(0.05)
            yield
        finally:
            server.send_signal(stop)
            try:
                server.wait(20)
            except subprocess.TimeoutExpired:
                server.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def find_trino():
    """The folder of a Trino installation, which `ARROWDIFF_TRINO` names."""
    home = os.environ.get("ARROWDIFF_TRINO")
    return Path(home) if home and shutil.which("java") else None


@contextmanager
def trino_server():
    """Yield the port of one small node, whose only catalogue is `memory`."""
    installed, port = find_trino(), free_port()
    with tempfile.TemporaryDirectory(prefix="arrowdiff-server-") as folder:
        home = Path(folder)
        (home / "etc" / "catalog").mkdir(parents=True)
        (home / "etc" / "catalog" / "memory.properties").write_text("connector.name=memory\n")
        (home / "plugin").mkdir()
        (home / "plugin" / "memory").symlink_to(installed / "plugin" / "memory")
        settings = {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{port}",
        }
        lines = (f"{name}={value}\n" for name, value in settings.items())
        (home / "config.properties").write_text("".join(lines))
        command = ["java", "-Xmx1G", "-XX:+UseG1GC", "-XX:TieredStopAtLevel=1", "-Xshare:auto"]
        command += ["-Djdk.attach.allowAttachSelf=true", "-Dconfig=config.properties"]
        command += ["-cp", f"{installed}/lib/*", "io.trino.server.TrinoServer"]
        with _running(command, home, {"cwd": folder}, "SERVER STARTED", signal.SIGKILL):
            yield port
