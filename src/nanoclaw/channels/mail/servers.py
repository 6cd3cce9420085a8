"""The two mail servers. A password goes to neither without TLS, unless the server is on this machine."""

import asyncio
import imaplib
import ipaddress
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import aiosmtplib
from imapclient import IMAPClient, exceptions  # type: ignore[import-untyped]

from nanoclaw import extras, net
from nanoclaw.channels.protocol import FatalError, UndeliverableError
from nanoclaw.net import sockets

TIMEOUT = 60
IMAPS, SMTPS = 993, 465


@dataclass(frozen=True)
class Server:
    host: str
    port: int

    @classmethod
    def named(cls, text: str, usual_port: int) -> "Server":
        with suppress(ValueError):
            if "/" not in text and (address := urlsplit(f"//{text}")).hostname:
                return cls(address.hostname, address.port or usual_port)
        raise FatalError(f"{text!r} is not a mail server. Give HOST or HOST:PORT.")

    @property
    def tls(self) -> bool:
        return self.port in (IMAPS, SMTPS)

    @property
    def starttls(self) -> bool:
        with suppress(ValueError):
            if self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback:
                return False
        return not self.tls


class _Imap(imaplib.IMAP4):
    def __init__(self, host: str, connection: socket.socket) -> None:
        self._connection = connection
        super().__init__(host)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self._connection


class _ImapClient(IMAPClient):  # type: ignore[misc]
    """An IMAP client on a socket that is connected already, perhaps through a proxy."""

    def __init__(self, server: Server, connection: socket.socket, trust: ssl.SSLContext | None) -> None:
        self._connection = connection
        super().__init__(server.host, server.port, ssl=server.tls, ssl_context=trust, timeout=TIMEOUT)

    def _create_IMAP4(self) -> imaplib.IMAP4:
        plain = self._connection
        plain.settimeout(TIMEOUT)
        return _Imap(self.host, self.ssl_context.wrap_socket(plain, server_hostname=self.host) if self.ssl else plain)


async def _connect(server: Server, protocol: str) -> socket.socket:
    try:
        return await sockets.connect(server.host, server.port, protocol)
    except OSError as error:
        raise ConnectionError(f"{protocol.upper()}: {server.host}: {str(error) or 'timed out'}") from None


async def ask(call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Make one of IMAPClient's calls, which block."""
    try:
        return await asyncio.to_thread(call, *arguments, **options)
    except (exceptions.IMAPClientError, OSError) as error:
        passing = isinstance(error.__context__, exceptions.IMAPClientAbortError) or "[UNAVAILABLE]" in str(error)
        if isinstance(error, exceptions.LoginError) and not passing:
            raise FatalError(f"The IMAP server does not accept the login: {error}") from None
        raise ConnectionError(f"IMAP: {error}") from None


@asynccontextmanager
async def imap(server: Server, user: str, password: str, *, bearer: bool = False) -> AsyncIterator[IMAPClient]:
    """Log in. With `bearer`, the password is an OAuth token."""
    trust = await asyncio.to_thread(net.tls_context) if server.tls or server.starttls else None
    client = await ask(_ImapClient, server, await _connect(server, "imap"), trust)
    client.normalise_times = False
    try:
        if server.starttls:
            await ask(client.starttls, trust)
        await _introduce(client)
        # Only the second can carry more than ASCII, and only the first is sure to be there.
        log_in = client.login if (user + password).isascii() else client.plain_login
        await ask(client.oauth2_login if bearer else log_in, user, password)
        await _introduce(client)
        yield client
    finally:
        with suppress(OSError):
            client.socket().shutdown(socket.SHUT_RDWR)  # This frees a thread that still waits for an answer.
        with suppress(OSError):
            client.shutdown()


async def _introduce(client: IMAPClient) -> None:
    """Send ID. Some servers, such as 163.com, refuse a client that has not, and some offer it only after the login."""
    with suppress(ConnectionError):  # Others offer it and then refuse it.
        if await ask(client.has_capability, "ID"):
            await ask(client.id_, {"name": "NanoClaw", "version": extras.version()})


@asynccontextmanager
async def smtp(server: Server, user: str, password: str, *, bearer: bool = False) -> AsyncIterator[aiosmtplib.SMTP]:
    client = aiosmtplib.SMTP(
        hostname=server.host,
        tls_context=await asyncio.to_thread(net.tls_context) if server.tls or server.starttls else None,
        sock=await _connect(server, "smtp"),
        use_tls=server.tls,
        start_tls=server.starttls,
        local_hostname="localhost",
        timeout=TIMEOUT,
    )
    try:
        await client.connect()
        await client.ehlo()
        if client.supports_extension("auth"):
            await (client.auth_xoauth2 if bearer else client.login)(user, password)
        with _refusals():
            yield client
        with suppress(aiosmtplib.SMTPException):  # The mail is taken. An error now must not send it again.
            await client.quit(timeout=5)
    except (aiosmtplib.SMTPException, ssl.SSLError) as error:
        raise ConnectionError(f"SMTP: {error}") from None
    finally:
        client.close()


@contextmanager
def _refusals() -> Iterator[None]:
    """Report the server's refusals of this mail as final.

    A refused login or sender can be mended, so the mail waits.
    """
    try:
        yield
    except (aiosmtplib.SMTPRecipientsRefused, aiosmtplib.SMTPDataError, aiosmtplib.SMTPSenderRefused) as error:
        reply = error.recipients[0] if isinstance(error, aiosmtplib.SMTPRecipientsRefused) else error
        mendable = reply.code == 530 or (isinstance(error, aiosmtplib.SMTPSenderRefused) and reply.code != 552)
        if reply.code >= 500 and not mendable:
            raise UndeliverableError(f"{reply.code} {reply.message}") from None
        raise
