"""What an admin is shown of a held request."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from nanoclaw.core.store.approvals import Ask, Kind
from nanoclaw.core.store.ids import UserId
from nanoclaw.core.text import quoted
from nanoclaw.gateway.proxy import wording
from nanoclaw.gateway.proxy.git import Operation
from nanoclaw.gateway.proxy.policy import Attempt, Decision
from nanoclaw.gateway.proxy.request import Body, Request
from nanoclaw.gateway.proxy.swap import readable
from nanoclaw.gateway.store.network import Effect, Rule

SHOWN_TEXT_BYTES = 32 * 1024
SHOWN_BINARY_BYTES = 512
# Headers that change nothing, with the values that clients give them. Any other value could carry data, so is shown.
_ROUTINE = re.compile(
    r"accept: (\*/\*|application/json)|accept-encoding: ((identity|gzip|deflate|br|zstd)(, ?)?){1,5}"
    r"|content-length: \d+|content-type: application/json|user-agent: "
    r"(curl|wget|git|node|undici|axios|nanoclaw|go-http-client|python-(urllib|requests|httpx))(/[\d.]{1,12})?",
    re.IGNORECASE,
)


def ask_for(
    request: Request,
    attempt: Attempt,
    body: Body,
    git: Operation | None,
    decision: Decision,
    reserved: str,
    rules: Sequence[Rule],
    redact: Callable[[str], str],
) -> Ask:
    """Build the card. `reserved` names the secrets whose audience the person is outside.

    A standing grant covers the same method, path and secrets, and the same risk if there is one. For a read that only
    the audience holds, it covers all such reads with those secrets.
    """
    request = request.without("sec-websocket-key")  # Different each time, and never passed on.
    names = ", ".join(sorted({each.name for each in attempt.secrets}))
    title = f"{'WebSocket' if request.websocket else ' as '.join(request.methods)} {request.site}{request.path}"
    title += (f" with {names}" if names else "") + (f": {attempt.risk}" if attempt.risk else "")
    headers = (f"{name}: {readable(value)}" for name, value in request.headers)
    lines = [f"{request.method} {request.url}", *(each for each in headers if not _ROUTINE.fullmatch(each)), ""]
    if request.websocket:
        lines.append("Once it is open, its messages are not held.")
    elif git and git.updates:
        lines += (f"git push {each.action}: {each.old} -> {each.new}" for each in git.updates)
        lines += (f"push option: {option}" for option in git.options)
        lines.append(f"{body.size:,} bytes. A forced push looks like any other.")
    else:
        lines.append(_shown(body))
    if reserved:
        lines += ["", f"Whoever asks is not among those who may use {reserved}."]
    grant = title
    if decision.effect is Effect.ALLOW and not attempt.writes:
        grant = f"reading with {reserved}"
        lines.append(f"Letting it stand allows the same asker any {grant}.")
    card = "\n".join(lines).encode(errors="backslashreplace").decode()
    exact = json.dumps([title, request.url, request.headers, body.digest.hexdigest()])
    summary = wording.summary(request, body.head if len(body.head) == body.size else None, git, rules)
    summary += f" ({quoted(attempt.risk, ('', ''))})" if attempt.risk else ""
    digest = hashlib.sha256(exact.encode()).hexdigest()
    return Ask(Kind.REQUEST, redact(title), redact(card), digest, redact(grant), summary=redact(summary))


def ask_after_mail(
    request: Request, attempt: Attempt, body: Body, user_id: UserId | None, redact: Callable[[str], str]
) -> Ask:
    """Build the card for the person whose mail has been read. Its title reaches the audit log, so has only the host."""
    ask = ask_for(request, attempt, body, None, Decision(Effect.HOLD), "", (), redact)
    title = redact(f"contact {request.site} after reading mail or events")
    summary = (
        f"contact {quoted(request.site.host)} after reading your mail or calendar. Say no if you did not ask for that"
    )
    digest = f"own {ask.fingerprint}"  # An admin's yes to the same request is another matter.
    return replace(ask, title=title, grant_key=title, summary=redact(summary), fingerprint=digest, decider_id=user_id)


def _shown(body: Body) -> str:
    sample = body.head[:SHOWN_TEXT_BYTES]
    # By share, so that one stray byte cannot hide a text from the person who approves it.
    binary = sample.decode(errors="replace").count("\ufffd") > len(sample) / 4
    shown = sample[:SHOWN_BINARY_BYTES] if binary else sample
    text = shown.decode(errors="backslashreplace") or "(no body)"
    if len(shown) == body.size:
        return text
    return (
        f"ONLY THE START IS SHOWN: {len(shown):,} of {body.size:,} bytes of {'binary data' if binary else 'text'}, "
        f"all of which will be sent. SHA-256 {body.digest.hexdigest()}\n\n{text}"
    )
