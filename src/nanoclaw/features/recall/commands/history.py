"""Import history into the archive, scan it, or erase it for good."""

from collections.abc import Mapping
from typing import Annotated, Literal

from nanoclaw import extras
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Group, command
from nanoclaw.core.commands.dispatch import ProblemsFoundError
from nanoclaw.core.commands.paths import typed_path
from nanoclaw.core.errors import InvalidError, UsageError
from nanoclaw.core.sandbox.safe_dir import remove_tree
from nanoclaw.core.store import users
from nanoclaw.features.recall import importing, readers
from nanoclaw.features.recall.importing.job import Job
from nanoclaw.features.recall.models import MODELS
from nanoclaw.features.recall.store import live, meaning
from nanoclaw.features.recall.store.audience import audience_of
from nanoclaw.support.progress import bar
from nanoclaw.support.terminal import ask, at_terminal


@command("history import")
def import_(
    call: Call,
    file: Annotated[str, "a WhatsApp, Telegram, ChatGPT or Slack export, or JSON Lines"],
    *,
    user: Annotated[str | None, "whose WhatsApp, Telegram or ChatGPT export it is; by default the owner's"] = None,
    public: Annotated[bool, "let all the agent's chats recall such an export"] = False,
    private: Annotated[bool, "keep Slack's public channels and JSON Lines to the chat that they came from"] = False,
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, "for a WhatsApp chat whose dates fit several"] = None,
    group: Group = None,
) -> dict[str, object]:
    """Add past conversations to an agent's archive. A repeat adds nothing."""
    if public and private:
        raise UsageError("Give either --public or --private.")
    agent, owner = call.agent(group), users.named(call.db, user) if user else users.owner(call.db)
    assert owner

    def choose_date_order(examples: Mapping[str, str]) -> str:
        return date_order or _ask_date_order(call, examples)

    with bar("Importing") as progress:
        job = Job(readers.archive_of(call), agent.id, owner, call.now.date(), progress, choose_date_order)
        job.private, job.public = private, public
        tally = importing.run(job, typed_path(file))
    opened = sum(audience_of(call.db, room_id).public for room_id in job.rooms)
    own = f"{owner.name}'s direct chats" if job.personal else "that same chat"
    who = (
        f"{opened} chat(s) can be recalled in all of {agent.name}'s chats, except external ones; "
        f"{len(job.rooms) - opened} only in {own}."
    )
    if opened:
        who += " --private closes them all."
    result = {**vars(tally), "readers": who, "problems": job.problems.first}
    if job.problems.count:
        first = job.problems.first[0]
        raise ProblemsFoundError(f"{job.problems.count} part(s) were skipped and the rest kept. First: {first}", result)
    return result


def _ask_date_order(call: Call, examples: Mapping[str, str]) -> str:
    choices = " or ".join(f"{example} ({order})" for order, example in examples.items())
    question = f"The file does not say in which order its dates are: one of them is {choices}."
    if not at_terminal(call):
        raise InvalidError(f"{question} Run it again with --date-order {'|'.join(examples)}.")
    return ask(f"{question} Which is it? ({'/'.join(examples)})").lower()


@command("history embed")
def embed(call: Call, *, off: Annotated[bool, "go back to words alone"] = False) -> str:
    """Search by meaning too, in any language. Installs an optional part, and downloads two models of 310 MB in all."""
    if off:
        for model in MODELS:
            remove_tree(model.folder(call.home))
        meaning.forget_all(call.db)
        return "Search goes by words alone."
    live.catch_up(readers.archive_of(call))
    if not extras.installed("embeddings"):
        extras.install("embeddings")
    for model in MODELS:
        model.download(call.home)
    models = meaning.Meaning(call.home, MODELS)
    total, done = models.backlog(call.db), 0
    with bar("Embedding") as progress:
        while models.is_behind(call.db):
            progress(done := done + models.embed_more(call.db), total)
    return f"Embedded {done} passage(s). A running host embeds new ones."
