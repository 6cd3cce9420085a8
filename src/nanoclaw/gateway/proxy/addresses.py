"""One spelling for each host, and how far away an address is."""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from nanoclaw.core.errors import InvalidError

DEFAULT_PORTS = {"http": 80, "https": 443}

_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_NAT64 = ip_network("64:ff9b::/96")
_THIS_MACHINE = tuple(map(ip_network, ("127.0.0.0/8", "0.0.0.0/8", "::/127")))
_ROUTED_V6 = tuple(map(ip_network, ("2000::/3", "fc00::/7")))
# Clouds whose metadata service is not link-local: Oracle, Alibaba, Azure, and AWS and Google over IPv6.
_METADATA = tuple(
    map(ip_network, ("192.0.0.0/24", "100.100.100.200", "168.63.129.16", "fd00:ec2::/32", "fd20:ce::254"))
)


class Reach(Enum):
    PUBLIC = "public"
    PRIVATE = "private"
    LOOPBACK = "loopback"
    SPECIAL = "link-local or special"


@dataclass(frozen=True)
class Site:
    """A host to connect to. A port of 0 and an empty scheme were not given."""

    host: str
    port: int = 0
    scheme: str = ""

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port in (0, DEFAULT_PORTS.get(self.scheme)) else f"{host}:{self.port}"

    @property
    def loopback(self) -> bool:
        """Whether it is loopback by its very spelling, whatever DNS says."""
        return self.host == "localhost" or (is_address(self.host) and reach(self.host) is Reach.LOOPBACK)

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}" if self.scheme else self.authority


def parse_site(text: str, *, wildcard: bool = False) -> Site:
    """Parse `[SCHEME://]HOST[:PORT]`. With `wildcard`, HOST may also be `*` or `*.DOMAIN`."""
    text = text.strip()
    with suppress(ValueError):
        url = urlsplit(text if "://" in text else f"//[{text}]" if ":" in text and is_address(text) else f"//{text}")
        extras = url.path.strip("/") or url.query or url.fragment or "@" in url.netloc
        if (name := url.hostname) and url.scheme in ("", *DEFAULT_PORTS) and url.port != 0 and not extras:
            if wildcard and name.startswith("*."):
                name = f"*.{canonical_host(name[2:])}"
            elif not (wildcard and name == "*"):
                name = canonical_host(name)
            return Site(name, url.port or DEFAULT_PORTS.get(url.scheme, 0), url.scheme)
    raise InvalidError(f"{text[:100]!r} is not a host such as api.example.com or 192.168.1.5:8123, with no path.")


def canonical_host(host: str) -> str:
    """Return a host in lower case and ASCII.

    An address, even `0x7f.1`, gets its usual form. Raise ValueError for a bad one.
    """
    if ":" in host and "%" not in host:
        address = IPv6Address(host)
        return str(address.ipv4_mapped or address)
    host = host.encode("idna").decode().lower().removesuffix(".")
    if len(host) > 253 or not _NAME.fullmatch(host):
        raise ValueError(f"{host!r} is not a host name")
    try:
        return socket.inet_ntoa(socket.inet_aton(host))
    except OSError:
        if host.rpartition(".")[2].isdigit():
            raise ValueError(f"{host!r} is not an address") from None
        return host


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def reach(address: str) -> Reach:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip
    if any(ip in network for network in _THIS_MACHINE):
        return Reach.LOOPBACK
    unrouted = ip.version == 6 and not any(ip in network for network in _ROUTED_V6)
    if unrouted or ip.is_link_local or ip.is_multicast or ip.is_reserved or any(ip in each for each in _METADATA):
        return Reach.SPECIAL
    return Reach.PUBLIC if ip.is_global else Reach.PRIVATE
