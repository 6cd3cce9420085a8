"""AGENTS.md, composed from files in a fixed order. It holds no clock, id or counter, so the vendor's cache hits."""

from collections.abc import Sequence

from nanoclaw.core.agents.folder import AgentFolder
from nanoclaw.core.agents.prompting import prompts_beside
from nanoclaw.core.errors import UserError

prompt = prompts_beside(__file__)

HEADER = "<!-- Composed at spawn - do not edit. Change instructions.prepend.md or personality.md instead. -->"


def compose(folder: AgentFolder, more: Sequence[str] = (), *, small_model: bool = False) -> str:
    """Compose AGENTS.md. It raises if the persona is empty or unreadable: no agent runs without its ground rules."""
    try:
        personality = folder.personality()
    except UserError:
        personality = ""  # `ncl doctor` says why.
    sections = [HEADER, "# Persona", folder.required_persona()]
    if personality:
        sections += ["# Personality", personality]
    sections += [prompt("rules_small")] if small_model else [prompt("rules"), *more]
    return "\n\n".join(filter(None, sections)) + "\n"
