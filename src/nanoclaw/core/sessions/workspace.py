"""What a session's sandbox is given: its folders, its instructions, and the spec that mounts them."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PurePosixPath

import msgspec

from nanoclaw.core.agents.folder import READ_ONLY_FOLDERS, AgentFolder
from nanoclaw.core.agents.instructions import compose
from nanoclaw.core.feature import hooks
from nanoclaw.core.home import Home, refresh_file
from nanoclaw.core.sandbox.mailbox import Mailbox
from nanoclaw.core.sandbox.spec import Mount, Spec
from nanoclaw.core.sessions.additions import Prompt, SandboxAdditions, TurnContext
from nanoclaw.core.sessions.caller import TurnScope
from nanoclaw.core.store.ids import SessionId
from nanoclaw.core.store.participants import Participant
from nanoclaw.core.store.sessions import SessionKind
from nanoclaw.protocol import layout
from nanoclaw.protocol.dispatch import SEALED


def mailbox_folder(root: Path, participant: int) -> Path:
    """Return the folder of a person's mailbox in a session. No sandbox mounts more than its own parts of these."""
    return root / "mailbox" if participant == 1 else root / "mailbox" / str(participant)


class Workspace:
    """One person's folders in one session. Another person's sandbox may be running beside theirs."""

    def __init__(self, home: Home, session_id: SessionId, participant: Participant) -> None:
        self.root = home.sessions / str(session_id)
        self.participant = participant
        mailbox, first = mailbox_folder(self.root, participant.number), participant.number == 1
        self.link = (self.root if first else mailbox) / "link"
        self._context = (self.root if first else mailbox) / "context"
        self._attachments = self.root / "attachments"
        self._scratch = participant.session_folder(home, session_id)
        self._work = participant.work_folder(home)
        self._folders = (self.link, self._context, self._scratch, self._attachments, self._work)
        self.blank = not self._scratch.exists()  # They have no transcript here.
        for folder in self._folders:
            folder.mkdir(parents=True, exist_ok=True)
        self._in_context: dict[str, bytes] = {}
        self.mailbox = Mailbox(mailbox)

    def serves(self, participant: Participant) -> bool:
        """Whether these are that person's folders, and nobody has deleted them."""
        own = self.participant
        same = (own.conversation_id, own.number) == (participant.conversation_id, participant.number)
        return same and all(folder.exists() for folder in self._folders)

    def build_spec(self, context: TurnContext) -> Spec:
        """Bring the context folder up to date for the next turn, and say which sandbox that turn needs."""
        scope, settings, folder = context.scope, context.settings, context.folder
        folder.require()
        folder.make_folders()
        all_additions: list[SandboxAdditions] = [provider(context) for provider in hooks("sandbox")]
        profile = next((each.profile for each in all_additions if each.profile), layout.Profile())
        prompt = _compose(context, all_additions, small_model=profile.small_model)
        refresh_file(folder.instructions_file, prompt.for_anyone.encode())
        self._fill_context(
            {name: content for additions in all_additions for name, content in additions.files.items()}
            | {layout.INSTRUCTIONS_FILE: prompt.for_session.encode(), layout.PROFILE_FILE: msgspec.json.encode(profile)}
        )
        every_mount = [*self._mounts(folder, scope), *(m for each in all_additions for m in each.mounts)]
        env = {"TZ": settings.timezone} | {
            name: value for additions in all_additions for name, value in additions.env.items()
        }
        by_target = {mount.target: mount for mount in every_mount}
        return Spec(
            f"session-{scope.session.id}",
            tuple(by_target.values()),
            tuple(env.items()),
            settings.sandbox.runner,
            layout.WORK,
            packages=tuple(name for additions in all_additions for name in additions.packages),
            limits=replace(settings.sandbox.limits, file_mb=max(each.largest_file_mb for each in all_additions)),
            driver=settings.sandbox.driver_of(scope.agent.name),
        )

    def build_sealed_spec(self, context: TurnContext, instructions: str) -> Spec:
        """Prepare a sealed sandbox, with nothing of the agent's or of any feature.

        The harness is the native one, which needs no proxy.
        """
        context.folder.require()
        profile, settings = msgspec.json.encode(layout.Profile()), context.settings
        self._fill_context({layout.INSTRUCTIONS_FILE: instructions.encode(), layout.PROFILE_FILE: profile})
        empty = AgentFolder(self.root / "empty")
        empty.make_folders()
        own = tuple(
            each for each in self._mounts(empty, context.scope) if not each.target.startswith(f"{layout.AGENT}/")
        )
        env = ("TZ", settings.timezone), (SEALED, "1")
        spec = Spec(f"session-{self.root.name}", own, env, settings.sandbox.runner, layout.WORK)
        driver = settings.sandbox.driver_of(context.scope.agent.name)
        return replace(spec, limits=settings.sandbox.limits, driver=driver)

    def spec_like(self, spec: Spec, other: "Workspace") -> Spec:
        """Return the spec that this session would have if it began as the other did."""
        moves = {other.root: self.root, other._work.parent: self._work.parent}

        def moved(path: Path) -> Path:
            return next((new / path.relative_to(old) for old, new in moves.items() if path.is_relative_to(old)), path)

        mounts = tuple(replace(mount, source=moved(mount.source)) for mount in spec.mounts)
        return replace(spec, name=f"session-{self.root.name}", mounts=mounts)

    def link_agent_folders(self, spec: Spec) -> None:
        """Link the agent's read-only folders into the working directory, where personas and skills name them."""
        for target in (PurePosixPath(mount.target) for mount in spec.mounts):
            if str(target.parent) == layout.AGENT and not target.name.startswith("."):
                with suppress(FileExistsError, PermissionError):  # The person has something else there.
                    (self._work / target.name).symlink_to(target)

    def _mounts(self, folder: AgentFolder, scope: TurnScope) -> list[Mount]:
        session = scope.session
        among_others = session.kind is SessionKind.SHARED or (session.has_chat and not scope.private)
        return [
            Mount(folder.files, layout.AGENT, writable=scope.may_share),
            *_read_only_mounts(folder),
            Mount(self._context, layout.CONTEXT),
            Mount(self._work, layout.WORK, writable=True),
            *([Mount(self._work.parent, layout.CHAT)] if among_others else []),
            Mount(self._scratch, layout.SESSION, writable=True),
            Mount(self._attachments, layout.ATTACHMENTS),
            Mount(self.mailbox.inbound, layout.INBOUND),
            Mount(self.mailbox.outbound, layout.OUTBOUND, writable=True),
            Mount(self.link, layout.LINK),
        ]

    def _fill_context(self, files: dict[str, bytes]) -> None:
        if files == self._in_context:  # Only the host writes there.
            return
        self._in_context = {}
        for path in self._context.iterdir():
            if path.name not in files and path.is_file():
                path.unlink()
        for name, content in files.items():
            refresh_file(self._context / name, content, durable=False)  # The next host compares and writes it again.
        self._in_context = files


def _compose(context: TurnContext, all_additions: list[SandboxAdditions], *, small_model: bool) -> Prompt:
    sections = [section for each in all_additions for section in each.sections]
    private = [section for each in all_additions for section in each.private_sections]
    for_anyone = compose(context.folder, sections, small_model=small_model)
    for_session = compose(context.folder, [*sections, *private], small_model=small_model) if private else for_anyone
    prompt = Prompt(for_session, for_anyone)
    for finish in hooks("prompt"):
        prompt = finish(context, prompt)
    return prompt


@lru_cache
def _read_only_mounts(folder: AgentFolder) -> tuple[Mount, ...]:
    return tuple(Mount(folder.root / name, f"{layout.AGENT}/{name}") for name in READ_ONLY_FOLDERS)
