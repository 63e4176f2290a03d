"""Small real servers for the examples, docs and tests: a shop's API, its mail and warehouse, and a few raw sockets."""

from contextlib import contextmanager

from . import mail, shop, sockets
from .background import HOST, Background
from .files import ftp_server
from .stock import stock_server
from .tls import Authority

USER, PASSWORD = "ada", "correct-horse"


@contextmanager
def servers(folder):
    """Yield a starmap env that points at the running servers."""
    authority = Authority(folder)
    login = {"host": HOST, "username": USER, "password": PASSWORD}
    with (
        Background() as background,
        ftp_server(folder / "ftp", USER, PASSWORD, authority) as ftp_port,
        stock_server() as stock_port,
    ):
        post = background.run(mail.PostOffice.open(USER, PASSWORD, authority.server_context))
        yield {
            "base_url": f"http://{HOST}:{background.serve_app(shop.make_app(USER, PASSWORD, post))}",
            "warehouse_url": f"http://{HOST}:{background.serve_app(shop.make_warehouse(PASSWORD))}",
            "verify": str(authority.ca_file),
            "username": USER,
            "password": PASSWORD,
            "payment_secret": shop.PAYMENT_SECRET,
            "smtp": {**login, "port": background.serve_protocol(post.smtp)},
            "imap": {**login, "port": background.serve(post.imap)},
            "ftp": {**login, "port": ftp_port},
            "tcp": {"host": HOST, "port": background.serve(sockets.key_value_store())},
            "udp": {"host": HOST, "port": background.serve_datagrams(sockets.Echo)},
            "grpc": {"url": f"grpc://{HOST}:{stock_port}"},
        }
