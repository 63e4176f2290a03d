"""Debian's nginx, Dovecot and vsftpd, each from a temporary config on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def daemon(name, arguments, port):
    program = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        raise RuntimeError(f"{name} is not installed: apt-get install nginx-light dovecot-imapd vsftpd")
    process = subprocess.Popen([program, *map(str, arguments)], stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        deadline = time.monotonic() + 15
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{name} did not start")
            time.sleep(0.05)
        yield
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def nginx(folder, servers, port):
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/nginx.pid;
        events {{ worker_connections 4096; }}
        http {{ access_log off; keepalive_requests 1000000; {temporary} {servers} }}
    """)
    return daemon("nginx", ["-c", folder / "nginx.conf", "-e", folder / "nginx.log"], port)
