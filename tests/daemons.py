"""Starts real servers for the tests, each from a temporary config on loopback."""

import getpass
import os
import secrets
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

HOW_TO_INSTALL = "Debian has nginx-light, dovecot-imapd and vsftpd, and conda-forge has gitea and minio-server"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def find_program(name):
    program = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        raise RuntimeError(f"{name} is not on PATH: {HOW_TO_INSTALL}")
    return program


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def answers_ok(port, path):
    try:
        return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def daemon(name, arguments, port, ready_path=None, **options):
    """Run a program from when it listens, or answers at `ready_path`, until the block ends."""
    command = [find_program(name), *map(str, arguments)]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)
    try:
        deadline = time.monotonic() + 60
        while not (is_listening(port) and (ready_path is None or answers_ok(port, ready_path))):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{name} did not start")
            time.sleep(0.05)
        yield
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:  # Gitea now and then hangs in its shutdown
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def nginx(folder, servers, port):
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid;
        events {{ worker_connections 4096; }}
        http {{ access_log off; keepalive_requests 1000000; {temporary} {servers} }}
    """)
    return daemon("nginx", ["-c", folder / "nginx.conf", "-e", folder / "nginx.log"], port)


@dataclass(frozen=True)
class Server:
    """Where a running server is, and how its administrator logs in."""

    url: str
    username: str
    password: str


GITEA_CONFIG = """
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
GRACEFUL_HAMMER_TIME = 1s
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
; Basic auth hashes the password on every request, and the default takes 50,000 rounds.
PASSWORD_HASH_ALGO = pbkdf2$100$50
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
[webhook]
ALLOWED_HOST_LIST = loopback
[indexer]
ISSUE_INDEXER_TYPE = db
[picture]
DISABLE_GRAVATAR = true
[actions]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
MODE = file
LEVEL = warn
"""


@contextmanager
def gitea(folder):
    """Run Gitea with one administrator. Its API is under /api/v1, and its Swagger document at /swagger.v1.json."""
    folder.mkdir(parents=True, exist_ok=True)
    port = free_port()
    server = Server(f"http://127.0.0.1:{port}", "root", secrets.token_hex(12))
    (folder / "app.ini").write_text(GITEA_CONFIG.format(folder=folder, port=port))
    config = ["--config", str(folder / "app.ini")]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": getpass.getuser()}
    env["GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT"] = "true"
    with daemon("gitea", ["web", *config], port, "/api/healthz", env=env, cwd=folder, stdout=subprocess.DEVNULL):
        account = ["--username", server.username, "--password", server.password, "--email", "root@example.com"]
        create = [find_program("gitea"), "admin", "user", "create", *config, *account, "--admin"]
        subprocess.run([*create, "--must-change-password=false"], env=env, cwd=folder, check=True, capture_output=True)
        yield server


@contextmanager
def minio(folder):
    """Run MinIO in the region us-east-1. The username and password are its access key and secret key."""
    (folder / "data").mkdir(parents=True, exist_ok=True)
    port = free_port()
    server = Server(f"http://127.0.0.1:{port}", "root", secrets.token_hex(12))
    env = {"HOME": str(folder), "MINIO_ROOT_USER": server.username, "MINIO_ROOT_PASSWORD": server.password}
    env |= {"PATH": os.environ["PATH"], "MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    arguments = ["server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    with daemon("minio", arguments, port, "/minio/health/cluster", env=env, stdout=subprocess.DEVNULL):
        yield server
