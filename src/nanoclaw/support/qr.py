"""QR codes, for a phone to scan from the terminal."""

import io

import segno


def drawn(content: str) -> str:
    """Return a QR code as lines of text for a terminal."""
    segno.make_qr(content).terminal(picture := io.StringIO(), compact=True)
    return picture.getvalue()
