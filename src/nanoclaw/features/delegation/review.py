"""Round two of an independent review: what it is given, and what the host makes of its work."""

import asyncio
import difflib
from contextlib import suppress
from dataclasses import dataclass

from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.errors import InvalidError, TooLargeError
from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.safe_dir import MissingError, SafeDir
from nanoclaw.core.sessions.additions import TurnContext
from nanoclaw.core.store import messages
from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.messages import StoredFile
from nanoclaw.core.store.sessions import Session
from nanoclaw.features.delegation import store as delegations
from nanoclaw.support.files import store_file

prompt = prompts_beside(__file__)

REVISED = "revised.md"
MAX_DRAFT_BYTES = 256 * 1024
MAX_DRAFT_LINES = 5000  # Comparing takes time with the square of it.


@dataclass(frozen=True)
class Reviews:
    """The host's side of the sealed session that does round two."""

    home: Home
    db: Database

    def instructions(self, context: TurnContext) -> str:
        """Return its AGENTS.md. Round one can change the personality and the skills, so round two has neither."""
        delegation = delegations.get(self.db, context.scope.session.id)
        memory = ["# Memory", delegation.memory] if delegation and delegation.memory else []
        return "\n\n".join(["# Persona", context.folder.required_persona(), prompt("review_rules"), *memory]) + "\n"

    async def results(self, session: Session) -> tuple[StoredFile, ...]:
        delegation = delegations.get(self.db, session.id)
        given = messages.get(self.db, delegation.message_id).files if delegation else ()
        return await asyncio.to_thread(conclude, self.home, session.id, given[0]) if given else ()


def lines_of(draft: bytes, name: str) -> list[str]:
    try:
        lines = draft.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InvalidError(f"{name} is not UTF-8 text. A draft must be, so that changes to it can be shown.") from None
    if len(lines) > MAX_DRAFT_LINES:
        raise TooLargeError(f"{name} has over {MAX_DRAFT_LINES} lines. Review it in parts.")
    return lines


def conclude(home: Home, session_id: SessionId, draft: StoredFile) -> tuple[StoredFile, StoredFile]:
    """Return the revised draft, and how it differs from the host's own copy of the first."""
    before = after = (home.files / draft.key).read_bytes()
    with suppress(MissingError):  # The draft stands.
        after = SafeDir(home.sessions / str(session_id) / "session").read(REVISED, 2 * MAX_DRAFT_BYTES)
    changes = difflib.unified_diff(
        lines_of(before, draft.name), lines_of(after, REVISED), "draft", "revised", lineterm=""
    )
    diff = "".join(f"{line}\n" for line in changes)
    return store_file(home, f"revised-{draft.name}", after), store_file(home, "changes.diff", diff.encode())
