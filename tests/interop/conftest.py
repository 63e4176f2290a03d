"""Servers that others wrote. A missing one is a failure, never a skip."""

import pwd
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme
from daemons import daemon, free_port, nginx
from demo.tls import Authority

PASSWORD = 'pa ss"wörd'


def start_nginx(folder, authority):
    ports = {"plain": free_port(), "tls": free_port(), "mutual": free_port()}
    authority.ca.issue_cert("client", common_name="client").private_key_and_cert_chain_pem.write_to_path(
        folder / "client.pem"
    )
    tls = f"ssl_certificate {authority.server_file}; ssl_certificate_key {authority.server_file};"
    routes = """
        default_type application/json; gzip on; gzip_types *; gzip_min_length 1;
        location / { add_header X-Twice 1; add_header X-Twice 2; return 200 '{"protocol": "$server_protocol", "client": "$ssl_client_s_dn"}'; }
        location /events { default_type text/event-stream; return 200 'data: a\\n\\ndata: b\\n\\n'; }
    """
    servers = f"""
        server {{ listen 127.0.0.1:{ports["plain"]}; keepalive_timeout 500ms; {routes} }}
        server {{ listen 127.0.0.1:{ports["tls"]} ssl http2; keepalive_timeout 500ms; {tls} {routes} }}
        server {{ listen 127.0.0.1:{ports["mutual"]} ssl http2; {tls} ssl_client_certificate {authority.ca_file}; ssl_verify_client on; {routes} }}
    """
    return nginx(folder, servers, ports["mutual"]), {"nginx": ports, "client_cert": str(folder / "client.pem")}


def start_dovecot(folder, authority):
    port, implicit, nobody = free_port(), free_port(), pwd.getpwnam("nobody")
    for box, count in (("", 3000), (".&ZTZO9g- box", 1)):
        for part in ("cur", "new", "tmp"):
            (folder / "mail" / box / part).mkdir(parents=True)
        for n in range(1, count + 1):
            subject = "=?utf-8?b?5Y+R56Wo?=" if box else f"n{n}"
            (folder / "mail" / box / f"cur/{1_700_000_000 + n}.{n}.test:2,").write_text(
                f"Subject: {subject}\n\nbody {n}\n"
            )
    for path in (folder / "mail", *(folder / "mail").rglob("*")):
        shutil.chown(path, nobody.pw_uid, nobody.pw_gid)
    (folder / "users").write_text(f"ada:{{PLAIN}}{PASSWORD}\n")
    (folder / "dovecot.conf").write_text(f"""
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/dovecot.log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{authority.server_file}
ssl_key = <{authority.server_file}
mail_location = maildir:{folder}/mail
auth_failure_delay = 0
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={nobody.pw_uid} gid={nobody.pw_gid} home={folder}/mail
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {implicit}
  }}
}}
""")
    login = {"host": "127.0.0.1", "port": port, "username": "ada", "password": PASSWORD}
    return daemon("dovecot", ["-F", "-c", folder / "dovecot.conf"], port), {"imap": login, "imaps_port": implicit}


def start_vsftpd(folder, authority, implicit):
    """Anonymous, as the account that the package makes. `require_ssl_reuse` keeps its default, YES."""
    port, root = free_port(), folder / f"ftp-{implicit}"
    (root / "in").mkdir(parents=True)
    (root / "empty").mkdir()
    shutil.chown(root / "in", "ftp")
    switches = "listen anonymous_enable no_anon_password write_enable anon_upload_enable anon_mkdir_write_enable anon_other_write_enable ssl_enable allow_anon_ssl force_anon_data_ssl force_anon_logins_ssl"
    settings = dict.fromkeys(switches.split(), "YES") | {
        "implicit_ssl": "YES" if implicit else "NO",
        **dict.fromkeys(("background", "seccomp_sandbox", "isolate", "isolate_network"), "NO"),
        "listen_address": "127.0.0.1",
        "listen_port": port,
        "anon_root": root,
        "anon_umask": "022",
        "secure_chroot_dir": root / "empty",
        "rsa_cert_file": authority.server_file,
    }
    (config := folder / f"vsftpd-{implicit}.conf").write_text(
        "".join(f"{key}={value}\n" for key, value in settings.items())
    )
    return daemon("vsftpd", [config], port), {"ftps_port" if implicit else "ftp_port": port}


def start_etcd(folder):
    """Its gRPC is Go's, and has no reflection."""
    port, peers = free_port(), f"http://127.0.0.1:{free_port()}"
    clients = f"http://127.0.0.1:{port}"
    arguments = [
        *("--data-dir", folder / "etcd", "--initial-cluster", f"default={peers}"),
        *("--listen-client-urls", clients, "--advertise-client-urls", clients),
        *("--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers),
        *("--heartbeat-interval", 20, "--election-timeout", 100),
    ]
    defaults = {"url": f"grpc://127.0.0.1:{port}", "proto": str(Path(__file__).with_name("etcd.proto"))}
    return daemon("etcd", arguments, port, "/health", stderr=subprocess.DEVNULL), {"grpc": defaults}


@pytest.fixture(scope="session")
def starmap_env():
    with ExitStack() as stack:
        # Not under pytest's temporary folder, which the servers' unprivileged users can't enter.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        authority = Authority(folder, trustme.KeyType.RSA)
        env = {"verify": str(authority.ca_file)}
        starts = [start_nginx(folder, authority), start_dovecot(folder, authority), start_etcd(folder)]
        for server, values in [*starts, *(start_vsftpd(folder, authority, implicit) for implicit in (False, True))]:
            stack.enter_context(server)
            env |= values
        yield env
