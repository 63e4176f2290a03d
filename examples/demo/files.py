"""An FTP server, with AUTH TLS if it is given an authority."""

import logging
import threading
from contextlib import contextmanager

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from .background import HOST

# Without a handler of its own, pyftpdlib sets up logging to the terminal.
logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())


@contextmanager
def ftp_server(root, user, password, authority=None):
    root.mkdir(exist_ok=True)
    authorizer = DummyAuthorizer()
    authorizer.add_user(user, password, str(root), perm="elradfmw")
    settings = {"authorizer": authorizer, "banner": "Demo files", "auth_failed_timeout": 0}
    if authority:
        settings["certfile"] = str(authority.server_file)
    handler = type("Handler", (TLS_FTPHandler if authority else FTPHandler,), settings)
    server, stopping = FTPServer((HOST, 0), handler, ioloop=IOLoop()), threading.Event()

    def serve():
        while not stopping.is_set():
            server.ioloop.loop(timeout=0.02, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield server.address[1]
    finally:
        stopping.set()
        thread.join()
