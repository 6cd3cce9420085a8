"""Connect a person's mailbox or calendar."""

import asyncio
from typing import Annotated, Literal

from nanoclaw import extras
from nanoclaw.core.commands.call import Call
from nanoclaw.core.commands.declare import Group, Stdin, command
from nanoclaw.core.errors import NotFoundError, RefusedError, UserError
from nanoclaw.core.store import users
from nanoclaw.core.store.agents import Agent
from nanoclaw.core.store.users import Role, User
from nanoclaw.features.accounts import store
from nanoclaw.features.accounts.access import connect_command
from nanoclaw.features.accounts.store import Provider, Service
from nanoclaw.features.connect import routines
from nanoclaw.features.skills import store as skills
from nanoclaw.features.tasks.create import TaskDraft
from nanoclaw.support import terminal

Name = Literal["mail", "calendar", "gmail", "microsoft", "google-calendar", "ics", "brief", "check-in"]
SERVICES = {
    "mail": (Service.MAIL, None),
    "calendar": (Service.CALENDAR, None),
    "gmail": (Service.MAIL, Provider.GOOGLE),
    "microsoft": (Service.MAIL, Provider.MICROSOFT),
    "google-calendar": (Service.CALENDAR, Provider.GOOGLE),
    "ics": (Service.CALENDAR, Provider.ICS),
}


@command("connect")
def connect(
    call: Call,
    service: Annotated[Name, "mail or calendar; or by name: gmail, microsoft, google-calendar, ics, brief, check-in"],
    secret: Annotated[
        str, Stdin("the password, the app's client secret or the ICS address", secret=True, piped_only=True)
    ] = "",
    *,
    user: Annotated[str | None, "whose it is; by default the owner's"] = None,
    address: Annotated[str, "the e-mail address; for ics, a name"] = "",
    login: Annotated[str, "if it is not the address"] = "",
    imap: Annotated[str, "HOST or HOST:PORT, if it cannot be found"] = "",
    smtp: Annotated[str, "likewise"] = "",
    url: Annotated[str, "the CalDAV server, if it cannot be found; or a public ICS address"] = "",
    client_id: Annotated[str, "of your app at Google or Microsoft"] = "",
    issuer: Annotated[str, "where to log in, if not at the usual place, as for one Microsoft tenant"] = "",
    brief: Annotated[str | None, "also send a morning brief at this time, such as 07:30"] = None,
    check_in: Annotated[bool | None, "also look for new mail and near events every 15 minutes"] = None,
    group: Group = None,
) -> str:
    """Connect a person's mailbox or calendar, and prove that it works. It asks for what it cannot find."""
    agent, person = call.agent(group), users.named(call.db, user) if user else users.owner(call.db)
    if not person or person.role is Role.STRANGER:
        raise RefusedError("An account belongs to a member or an admin. Run `ncl members add` for that person first.")
    drafts = [routines.brief(brief or routines.USUAL_TIME)] if brief or service == "brief" else []
    drafts += [routines.check_in()] if check_in or service == "check-in" else []
    if service not in SERVICES:
        if not store.of_person(call.db, person, agent.id):
            raise NotFoundError(
                f"Connect a mailbox or a calendar first: {connect_command(call, 'mail', person, agent)}"
            )
        return "\n".join(routines.schedule(call, person, agent, draft) for draft in drafts)
    kind, provider = SERVICES[service]
    extras.require(kind)
    from nanoclaw.features.connect.guide import Given, Guide

    given = Given(provider, address, secret.removeprefix("\ufeff").strip(), login, imap, smtp, url, client_id, issuer)
    lines = [asyncio.run(Guide(call, person, agent, kind, given).run())]
    skills.assign(call.db, agent.id, kind)
    if terminal.at_terminal(call):
        terminal.say(lines.pop())
        drafts += _offers(call, person, agent, brief=brief is None, check_in=check_in is None)
    for draft in drafts:
        try:
            lines.append(routines.schedule(call, person, agent, draft))
        except UserError as error:  # The account is connected all the same.
            lines.append(str(error))
    for name, task in (("brief", routines.BRIEF), ("check-in", routines.CHECK_IN)):
        if not routines.existing(call, person, agent, task):
            lines.append(f"For a {task.lower()}: {connect_command(call, name, person, agent)}")
    return "\n".join(lines)


def _offers(call: Call, person: User, agent: Agent, *, brief: bool, check_in: bool) -> list[TaskDraft]:
    drafts: list[TaskDraft] = []
    if brief and not routines.existing(call, person, agent, routines.BRIEF):
        wanted = terminal.agrees(
            "Send a brief of the day's events and mail each morning? It costs a model's turn a day."
        )
        while wanted and not drafts:
            try:
                drafts.append(routines.brief(terminal.ask("At what time?", routines.USUAL_TIME)))
            except UserError as error:
                terminal.say(str(error))
    question = "Check every 15 minutes from 7 to 22 o'clock? The model is woken only for new mail or a near event."
    if check_in and not routines.existing(call, person, agent, routines.CHECK_IN) and terminal.agrees(question):
        drafts.append(routines.check_in())
    return drafts
