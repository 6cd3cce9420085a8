"""Our own certificate authority. Sandboxes trust it, and nothing else does."""

import json
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from nanoclaw import net
from nanoclaw.core.clock import EARLIEST
from nanoclaw.core.home import Home, refresh_file, replace_file
from nanoclaw.gateway.proxy import trust_bundle
from nanoclaw.gateway.proxy.addresses import is_address

LIFETIME = timedelta(days=20 * 365)
CACHED_HOSTS = 128

_ISSUER = x509.Name.from_rfc4514_string("CN=NanoClaw gateway")
_USES = ("digital_signature", "content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
_USES_OF_A_CA = ("key_cert_sign", "crl_sign")


class Authority:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._file = trust_bundle.authority_file(home)
        self.facing_sandbox = lru_cache(CACHED_HOSTS)(self._facing_sandbox)
        self.facing_upstream = lru_cache(CACHED_HOSTS)(self._facing_upstream)

    def install(self) -> None:
        """Make the authority if there is none, and bring what sandboxes see of it up to date."""
        if not self._file.exists():
            key = ec.generate_private_key(ec.SECP256R1())
            replace_file(self._file, _issue(key, key, None))
        ours = net.pem_certificates(self._file.read_text())
        public = net.pem_certificates(Path(net.public_roots()).read_text(errors="replace"))
        # In a tunnel that we do not open, a program meets the certificates of the company's proxy itself.
        private = [*ours, *(each for each in net.named_certificates() if each not in public)]
        files = {
            trust_bundle.BUNDLE: "".join(private + public),
            trust_bundle.OWN_CA: "".join(private),
            trust_bundle.NODE_PRELOAD: Path(__file__).with_name(trust_bundle.NODE_PRELOAD).read_text(),
            f"{trust_bundle.CHROMIUM}/ca.json": json.dumps(
                {"CACertificates": ["".join(each.splitlines()[1:-1]) for each in private]}
            ),
        }
        for name, content in files.items():
            path = trust_bundle.folder(self._home) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            refresh_file(path, content.encode())

    @cached_property
    def _key(self) -> ec.EllipticCurvePrivateKey:
        key = serialization.load_pem_private_key(self._file.read_bytes(), None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        return key

    def _facing_sandbox(self, host: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        context.sni_callback = lambda _, name, __: (
            None if agrees(name, host) else ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
        )
        with tempfile.NamedTemporaryFile(dir=self._home.data, buffering=0) as file:  # `ssl` reads keys only from files.
            file.write(_issue(ec.generate_private_key(ec.SECP256R1()), self._key, host))
            context.load_cert_chain(file.name)
        return context

    def _facing_upstream(self, private_ca: str) -> ssl.SSLContext:
        if not private_ca:
            return net.tls_context()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # So that a server's own certificate can be given.
        context.load_verify_locations(cadata=private_ca)
        return context


def agrees(server_name: str | None, host: str) -> bool:
    return server_name is None or server_name.lower().removesuffix(".") == host


def _issue(key: ec.EllipticCurvePrivateKey, signer: ec.EllipticCurvePrivateKey, host: str | None) -> bytes:
    """Issue a key and its certificate. With no `host`, the authority's own."""
    now = datetime.now(UTC)  # Not our Clock: programs check certificates against the machine's.
    uses = dict.fromkeys((*_USES, "encipher_only", "decipher_only"), False) | dict.fromkeys(_USES_OF_A_CA, not host)
    builder = (
        x509.CertificateBuilder(_ISSUER, x509.Name.from_rfc4514_string("O=NanoClaw") if host else _ISSUER)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(min(now - timedelta(days=1), EARLIEST))  # It outlives a clock that was ahead.
        .not_valid_after(now + LIFETIME)
        .add_extension(x509.BasicConstraints(not host, None if host else 0), critical=True)
        .add_extension(x509.KeyUsage(**uses | {"digital_signature": True}), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    if host:
        # Through a proxy, npm checks the certificate of an address against the name "localhost".
        names = (
            [x509.IPAddress(ip_address(host)), x509.DNSName("localhost")] if is_address(host) else [x509.DNSName(host)]
        )
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        builder = builder.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + builder.sign(signer, hashes.SHA256()).public_bytes(pem)
