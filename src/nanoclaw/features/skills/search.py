"""Look for skills in the collections that the operator lists."""

from typing import Annotated, Any

from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Access, command
from nanoclaw.core.commands.render import table
from nanoclaw.core.errors import UserError
from nanoclaw.core.text import shortened
from nanoclaw.features.skills.collections import index_of, label_of, score
from nanoclaw.support.progress import bar

MAX_HITS = 20


def _show(found: dict[str, Any]) -> str:
    hits = table(found["skills"], {"NAME": "name", "SOURCE": "source", "DESCRIPTION": "description"})
    more = f"{found['more']} more fit: add a word. " if found["more"] else ""
    listed = f"{hits}\n\n{more}These are strangers' work. `ncl skills add SOURCE` installs one."
    nothing = f"No skill fits all those words in: {', '.join(found['searched'])}."
    return "\n\n".join([listed if found["skills"] else nothing, *found["problems"]])


@command("skills search", Access.ANYONE, reads=True, show=_show, console=True)
def search(
    call: Call,
    words: Annotated[str, "all must be in a skill's name, folder or description"] = "",
    *,
    refresh: Annotated[bool, "fetch the collections again, though they were fetched within a day"] = False,
) -> dict[str, Any]:
    """Search public collections for a skill to install."""
    collections, operator = call.settings.skill_collections, not call.caller.scope
    hits, searched, problems = [], [], []
    with bar("Fetching collections") as progress:
        for done, collection in enumerate(collections):
            progress(done, len(collections))
            index, label = index_of(call.home, collection, call.now, refresh=refresh and operator), label_of(collection)
            hits += [(fit, label, skill) for skill in index.skills if (fit := score(skill, words))]
            searched += [label] if index.skills or not index.problem else []
            if index.problem:
                older = ", so an earlier copy was searched" if index.skills else ""
                problems.append(f"{label} could not be fetched{older}. {index.problem if operator else ''}".strip())
    if not searched:
        raise UserError("\n".join(problems) or "No collection is listed. Set skill_collections in nanoclaw.toml.")
    hits.sort(key=lambda hit: -hit[0])
    skills = [
        {"name": skill.name, "source": f"{label}#{skill.folder}", "description": shortened(skill.description, 200)}
        for _, label, skill in hits[:MAX_HITS]
    ]
    return {"skills": skills, "more": len(hits) - len(skills), "searched": searched, "problems": problems}
