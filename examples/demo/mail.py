"""SMTP (aiosmtpd) and IMAP (pymap) over one mailbox, which gets all mail for example.com."""

from argparse import Namespace
from datetime import UTC, datetime

from aiosmtpd.smtp import SMTP, AuthResult
from proxyprotocol.sock import SocketInfoLocal
from pymap.backend.dict import DictBackend
from pymap.imap import IMAPServer
from pymap.parsing.message import AppendMessage
from pysasl.hashing import Cleartext


class PostOffice:
    @classmethod
    async def open(cls, user, password, tls_context=None):
        self = cls()
        self.credentials, self.tls_context = (user.encode(), password.encode()), tls_context
        unset = dict.fromkeys(("host", "port", "debug", "cert", "key", "passlib_cfg", "proxy_protocol", "demo_data"))
        options = Namespace(**unset, tls=tls_context is not None, demo_user=user, demo_password=password)
        self.backend, self.config = await DictBackend.init(options, ssl_context=tls_context, hash_context=Cleartext())
        return self

    async def deliver(self, *messages, mailbox="INBOX", flags=()):
        async with self.backend.login.demo_user_identity.new_session() as session:
            if mailbox != "INBOX":
                await session.create_mailbox(mailbox)
            now = datetime.now(UTC)
            await session.append_messages(mailbox, [AppendMessage(raw, now, frozenset(flags)) for raw in messages])

    async def imap(self, reader, writer):
        await IMAPServer(self.backend.login, self.config)(reader, writer, SocketInfoLocal(writer))

    def smtp(self):
        def check(server, session, envelope, mechanism, given):
            return AuthResult(success=(given.login, given.password) == self.credentials, handled=False)

        return SMTP(
            self,
            hostname="demo",
            tls_context=self.tls_context,
            authenticator=check,
            auth_require_tls=False,
            enable_SMTPUTF8=True,
        )

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not address.endswith("@example.com"):
            return "550 no such domain here"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        await self.deliver(envelope.content)
        return "250 queued"
