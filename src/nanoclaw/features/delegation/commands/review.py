"""Get a second opinion that has seen nothing of the first."""

from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, command
from nanoclaw.core.errors import InvalidError, RefusedError, UserError
from nanoclaw.core.inbound.attachments import discard_files, offer_files, safe_name
from nanoclaw.core.store import messages, requests
from nanoclaw.core.text import fenced
from nanoclaw.features.delegation import review as round_two
from nanoclaw.features.delegation.lifecycle import DelegationRequest, answer_to, start_for
from nanoclaw.features.delegation.store import Delegation, Kind, mark_heard
from nanoclaw.features.memory.news import snapshot_file
from nanoclaw.protocol import layout
from nanoclaw.protocol.mailbox import MAX_FILE_BYTES, MAX_FILES
from nanoclaw.support.files import locate, store_file

prompt = prompts_beside(Path(__file__).parent)


def _show(result: dict[str, Any]) -> str:
    changes = f"It changed:\n{fenced(result['diff'])}" if result["diff"] else "It changed nothing."
    revised = f"The text after round two, also in {result['revised_file']}:\n{fenced(result['revised'])}"
    return f"Round two says: {result['remarks']}\n\n{changes}\n\n{revised}"


@command("review", Access.ANYONE, show=_show)
def review(
    call: Call,
    *,
    source: Annotated[list[str], "a file that the draft rests on, by its whole path; may be repeated"],
    draft: Annotated[str, "a text file, by its whole path"],
) -> dict[str, object]:
    """Have a fresh session check a draft against its source, and wait for the revised text and what changed."""
    if not (scope := call.caller.scope):
        raise RefusedError("A review is of an agent's draft, so only an agent can ask for one.")
    if len(source) >= MAX_FILES:
        raise InvalidError(f"A review takes {MAX_FILES - 1} source files at most.")
    delegation = _start(call, draft, source)
    if (request := requests.get(call.db, delegation.request_id)).outcome is None:
        call.awaits = request
        raise UserError(prompt("later").format(agent="Round two"))
    answer = answer_to(call.db, delegation, request)
    mark_heard(call.db, delegation, request)
    if not (answer.ok and answer.files):
        raise UserError(answer.text)
    revised, diff = ((call.home.files / file.key).read_text("utf-8-sig") for file in answer.files)
    revised_file, diff_file = (path for each in answer.sent for path in offer_files(call.home, scope.session.id, each))
    return {
        "remarks": answer.text,
        "revised": revised,
        "diff": diff,
        "revised_file": revised_file,
        "diff_file": diff_file,
    }


def _start(call: Call, draft: str, sources: list[str]) -> Delegation:
    """Start a round of the review. Round two gets copies, so that round one cannot speak to it through the files."""
    assert call.caller.scope
    contents: dict[str, bytes] = {}
    for path in (draft, *sources):
        safe_dir, inner = locate(path, call.caller.mounts)
        limit = MAX_FILE_BYTES if contents else round_two.MAX_DRAFT_BYTES
        contents[safe_name(PurePosixPath(path).name, contents)] = safe_dir.read(inner, limit)
    name = next(iter(contents))
    round_two.lines_of(contents[name], draft)
    files = tuple(store_file(call.home, *each) for each in contents.items())
    wanted = DelegationRequest(
        Kind.REVIEW,
        call.caller.scope.agent,
        prompt("review").format(draft=name, revised=f"{layout.SESSION}/{round_two.REVISED}"),
        files=files,
        contents=" ".join(sha256(content).hexdigest() for content in contents.values()),
        memory=snapshot_file(call.home, call.caller.scope.session.id).read_text(encoding="utf-8"),
    )
    spare = set(files)
    try:
        delegation = start_for(call.db, call.now, call.caller, wanted)
        spare -= set(messages.get(call.db, delegation.message_id).files)
        return delegation
    finally:
        discard_files(call.home, spare)
