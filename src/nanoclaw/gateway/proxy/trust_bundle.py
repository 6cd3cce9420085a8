"""The files and variables that make ordinary programs use the proxy and trust it."""

from pathlib import Path

from nanoclaw.core.home import Home
from nanoclaw.protocol.network import PROXY_PORT

INSIDE = "/etc/nanoclaw"
BUNDLE = "bundle.pem"  # Ours and the public ones.
OWN_CA = "ca.pem"
NODE_PRELOAD = "node.cjs"
CHROMIUM = "chromium"
CHROMIUM_INSIDE = "/etc/chromium/policies/managed"

# There is no NO_PROXY: it would hide a listed port of the host. The forwarder finds the sandbox's own servers.
VARIABLES = {
    **dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), f"http://127.0.0.1:{PROXY_PORT}"),
    **dict.fromkeys(
        ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"), f"{INSIDE}/{BUNDLE}"
    ),
    "NODE_EXTRA_CA_CERTS": f"{INSIDE}/{OWN_CA}",
    "NODE_USE_ENV_PROXY": "1",
    "NODE_OPTIONS": f"--require={INSIDE}/{NODE_PRELOAD}",
}


def folder(home: Home) -> Path:
    return home.data / "kit"


def authority_file(home: Home) -> Path:
    """Return the file with our certificate authority's key and certificate, which no sandbox sees."""
    return home.data / "ca.key"
