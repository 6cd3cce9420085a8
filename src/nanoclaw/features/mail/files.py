"""Carries attachments into and out of a sandbox."""

import io
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.paths import real_path
from nanoclaw.core.errors import InvalidError, UserError
from nanoclaw.core.file_secrets import redact_extracted, redact_file
from nanoclaw.core.inbound.attachments import safe_name
from nanoclaw.core.sandbox.safe_dir import SafeDir
from nanoclaw.drivers.choice import choose_driver
from nanoclaw.features.accounts.text import one_line
from nanoclaw.features.conversion.attachments import DOCUMENT
from nanoclaw.features.conversion.converter import DOCUMENTS
from nanoclaw.features.conversion.running import convert
from nanoclaw.features.mail.letter import MAX_ATTACHED_BYTES
from nanoclaw.protocol import layout
from nanoclaw.protocol.mailbox import MAX_FILES
from nanoclaw.support.files import locate

MAX_SAVED = 50
MAX_CONVERTED = 5


def take(call: Call, paths: Sequence[str]) -> tuple[tuple[str, bytes], ...]:
    """Return the name and content of each file that is to be attached."""
    if len(paths) > MAX_FILES:
        raise InvalidError(f"attach: give {MAX_FILES} files at most, or an archive.")
    found = []
    for path in paths:
        if call.caller.scope:
            folder, inner = locate(str(PurePosixPath(layout.WORK, path)), call.caller.mounts)
        else:
            folder, inner = SafeDir(real_path(path).parent), real_path(path).name
        found.append((one_line(PurePosixPath(path).name, 200), folder.read(inner, MAX_ATTACHED_BYTES)))
    return tuple(found)


async def offer(call: Call, mail_id: str, files: Sequence[tuple[str, bytes]]) -> list[str]:
    """Save a mail's files among the person's scratch files, with the text of each document. Say where each is."""
    if not (files and call.caller.scope):
        return [f"{one_line(name)} ({len(content):,} bytes)" for name, content in files]
    place = f"{layout.SESSION}/mail/{re.sub(r'[^0-9A-Za-z]', '-', mail_id)}"
    (folder, inner), secrets = locate(place, call.caller.mounts), call.vault.spellings()
    names: list[str] = []
    lines, converted = [], 0
    for given, content in files[:MAX_SAVED]:
        names.append(name := safe_name(given, names))
        try:
            folder.write(f"{inner}/{name}", redact_file(content, secrets))
            lines.append(f"{place}/{name}")
            if (suffix := Path(name).suffix.lower()) in DOCUMENTS and (converted := converted + 1) <= MAX_CONVERTED:
                text = await convert(call.home, DOCUMENT, io.BytesIO(content), suffix, choose_driver(call.home))
                names.append(copy := safe_name(name + DOCUMENT.suffix, names))
                folder.write(f"{inner}/{copy}", redact_extracted(text.decode(errors="replace"), secrets).encode())
                lines.append(f"{place}/{copy} (its text)")
        except UserError as error:
            lines.append(f"{name} could not be read: {error}")
    return lines + ([f"{len(files) - MAX_SAVED} more were not saved"] if len(files) > MAX_SAVED else [])
