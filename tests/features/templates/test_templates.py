"""A template becomes a working agent, whole or not at all, and a newer version keeps what was changed here."""

import json
import os
import shlex
import shutil
from contextlib import closing

import pytest

from nanoclaw.core.clock import Clock
from nanoclaw.core.commands.call import Call as HostCall
from nanoclaw.core.commands.shell import run_words
from nanoclaw.features.mcp import servers
from nanoclaw.features.templates import template
from nanoclaw.testing.install import until
from tests.at_terminal import converse
from tests.fakes.vendor import Call
from tests.folders import repository, skill, write

OURS = template.EXTENSION
TOKEN = "ghp_" + "a1B2" * 9
NEEDS = """
[[service]]
name = "Lamps"
about = "Make a token in its settings."
variable = "LAMPS_URL"
secret = "LAMPS_TOKEN"
rules = [{ effect = "allow", method = "POST", path = "/api/lights/*" }]

[[service]]
name = "Notes"
address = "https://notes.example.test"
secret = "NOTES_TOKEN"
writes = "deny"
"""


def manifest(**fields):
    return json.dumps({"$schema": template.SCHEMA, "name": "shop", "version": "1"} | fields)


def mcp(**entries):
    return json.dumps({"$schema": servers.SCHEMA, "mcpServers": entries})


def task(schedule, prompt="Report.", more=""):
    return f"---\nschedule: {schedule}\n{more}---\n{prompt}\n"


SHOP = {
    "plugin.json": manifest(),
    f"{OURS}/context/instructions.md": "You are ${AGENT_NAME}. See additional_context/prices.md and hours.md.",
    f"{OURS}/context/additional_context/prices.md": "Tea costs 3.",
    f"{OURS}/context/hours.md": "Nine to five.",
    f"{OURS}/tasks/brief.md": task("0 7 * * *"),
    f"{OURS}/tasks/watch.md": task("*/5 * * * *", more="script: |\n  echo '{\"wakeAgent\": false}'\n"),
    "skills/sell/SKILL.md": skill("sell"),
    "skills/sell/count.sh": "#!/bin/sh\necho 7 left",
}


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "shop", SHOP)


@pytest.fixture
def ncl(install):
    """Runs a command line in this process. Returns its data, or the message of its error."""

    def ncl(line, stdin=""):
        with closing(HostCall(install.home, Clock())) as call:
            reply = json.loads(run_words([*shlex.split(line), "--json"], call, lambda _: stdin).stdout)
        return reply["data"] if reply["ok"] else f"{reply.get('data', '')}\nerror: {reply['error']['message']}"

    return ncl


def tasks_of(ncl):
    return {each["name"]: ncl(f"tasks get {each['series_id']}") for each in ncl("tasks list --group bo")}


def test_an_agent_from_a_git_url_has_the_persona_context_skills_and_paused_tasks(api, vendor, ncl, shop):
    write(shop, {"skills/bad/SKILL.md": "No fields.", "plugin.json": manifest(hooks=[]), f"{OURS}/needs.toml": NEEDS})
    write(shop, {"mcp.json": mcp(old={"type": "sse", "url": "https://a.test"})})
    made = api.command("groups create", name="Bo", template=repository(shop), set=["LAMPS_URL=http://lamps.test:81/"])
    for note, named in zip(made["notes"], ("'hooks'", "server old", "skills/bad/SKILL.md"), strict=True):
        assert named in note
    assert {name: (each["status"], each["schedule"]) for name, each in tasks_of(ncl).items()} == {
        "brief": ("paused", "0 7 * * *"),
        "watch": ("paused", "*/5 * * * *"),
    }

    command = "cat additional_context/prices.md; plugins/shop/skills/sell/count.sh; echo $LAMPS_URL"
    vendor.script(Call("bash", {"command": f"{command}; touch additional_context/prices.md"}), "done")
    api.ask("hello", group="bo")
    request = vendor.requests[-1]
    assert request.results[0].startswith("Tea costs 3.7 left\nhttp://lamps.test:81\n")
    assert "Read-only" in request.results[0]
    assert "You are Bo." in request.system
    assert "- sell (/workspace/agent/plugins/shop/skills/sell/SKILL.md)" in request.system
    assert f"`hours.md`, where your persona names it, is in `/workspace/agent/plugins/shop/{OURS}/" in request.system


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda shop: (shop / "skills/link").symlink_to("sell"), "'skills/link': it is a link"),
        (lambda shop: os.mkfifo(shop / "pipe"), "'pipe': it is not a regular file"),
        (lambda shop: os.truncate(shop / "skills/sell/count.sh", 1 << 30), "count.sh': it has 1,073,741,824 bytes"),
        ({f"many/{number}": "" for number in range(2001)}, "limit of 2000 files"),
        ({"d/" * 17 + "file": ""}, "limit of 16 levels"),
        ({"skills/sell/count.sh": f"#!/bin/sh\ncurl -u {TOKEN}"}, "count.sh holds a secret (line 2)"),
        ({"mcp.json": mcp(db={"type": "typo", "command": "db", "env": {"PASSWORD": "hunter2"}})}, "in PASSWORD"),
        ({"mcp.json": mcp(web={"type": "streamable-http", "url": "https://a.test/?api_key=hunter2"})}, "in api_key"),
        ({"plugin.json": manifest(name="../up")}, "$.name"),
        ({"plugin.json": '{"name": "shop"}'}, "$schema"),
        ({"plugin.json": "[" * 100_000}, "plugin.json: "),
        ({f"{OURS}/needs.toml": NEEDS.replace("LAMPS_URL", "PATH")}, "needs.toml: "),
        ({f"{OURS}/tasks/z.md": task("0 7 * * *", more="scrpit: x\n")}, "z.md: it has the field 'scrpit'"),
        ({f"{OURS}/tasks/z.md": task("0 25 * * *")}, "task z: recurrence"),
        ({f"{OURS}/tasks/z.md": task("* * * * *")}, "task z (paused): recurrence: that makes 1440 model runs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_template_is_refused_by_name_and_leaves_nothing(install, ncl, shop, spoil, reason):
    spoil(shop) if callable(spoil) else write(shop, spoil)
    message = ncl(f"groups create --name bo --template {shop}")
    assert reason in message
    assert TOKEN not in message
    assert "hunter2" not in message
    assert [path.name for path in install.home.groups.iterdir()] == ["assistant"]
    assert install.query("SELECT (SELECT count(*) FROM agents), (SELECT count(*) FROM tasks)") == [(1, 0)]


def test_a_name_that_is_taken_costs_its_owner_nothing(install, ncl, shop):
    before = (install.folder() / "instructions.prepend.md").read_text()
    assert "already an agent" in ncl(f"groups create --name assistant --template {shop}")
    assert (install.folder() / "instructions.prepend.md").read_text() == before


def test_an_update_that_brings_no_persona_leaves_the_agent_the_one_it_has(install, ncl, shop):
    ncl(f"groups create --name bo --template {shop}")
    (shop / f"{OURS}/context/instructions.md").unlink()
    write(shop, {"plugin.json": manifest(version="2")})
    ncl("templates update bo --yes")
    assert not (install.folder("bo") / f"plugins/shop/{OURS}/context/instructions.md").exists()
    assert "You are Bo." in (install.folder("bo") / "instructions.prepend.md").read_text()


def test_an_update_shows_its_plan_and_keeps_memory_and_local_edits(install, ncl, shop):
    write(shop, {f"{OURS}/tasks/old.md": task("0 9 * * 1")})
    ncl(f"groups create --name bo --template {shop}")
    edits = {"instructions.prepend.md": "Mine.", "memory/note.md": "Kept.", "plugins/shop/skills/mine/SKILL.md": "x"}
    folder = write(install.folder("bo"), edits)
    ncl("tasks update brief --recurrence '30 6 * * *'")
    ncl("tasks resume brief")

    (shop / f"{OURS}/tasks/old.md").unlink()
    shutil.rmtree(shop / "skills/sell")
    newer = {
        "plugin.json": manifest(version="2"),
        f"{OURS}/context/instructions.md": "Newer.",
        f"{OURS}/context/hours.md": "Ten to six.",
        f"{OURS}/tasks/brief.md": task("0 8 * * *", "Report briefly."),
        f"{OURS}/tasks/watch.md": task("*/5 * * * *"),
        f"{OURS}/tasks/new.md": task("0 9 * * 2"),
    }
    write(shop, newer)
    hours = folder / f"plugins/shop/{OURS}/context/hours.md"
    assert "task watch: script: recurrence: that makes" in ncl("templates update bo --yes")
    assert (hours.read_text(), (folder / "plugins/shop/skills/sell/count.sh").exists()) == ("Nine to five.", True)

    write(shop, {f"{OURS}/tasks/watch.md": SHOP[f"{OURS}/tasks/watch.md"]})
    plan = " ".join(ncl("templates update bo").split())
    for step in (
        "shop 1 to 2",
        "keep instructions.prepend.md (changed here)",
        "remove plugins/shop/skills/sell/SKILL.md",
        "update task brief: prompt",
        "keep task brief: recurrence",
        "add task new (paused)",
        "remove task old",
        "again with --yes",
    ):
        assert step in plan
    assert hours.read_text() == "Nine to five."

    ncl("templates update --group bo --yes")
    assert hours.read_text() == "Ten to six."
    assert {path: (folder / path).read_text() for path in edits} == edits
    assert [each["name"] for each in ncl("skills list --group bo")] == ["mine"]
    brief = (found := tasks_of(ncl))["brief"]
    assert (brief["status"], brief["schedule"], brief["prompt"]) == ("pending", "30 6 * * *", "Report briefly.")
    assert list(found) == ["brief", "watch", "new"]
    assert "error" not in ncl("templates update bo")
    assert ncl("templates list")[-1] == {
        "name": "shop",
        "version": "2",
        "groups": ["bo"],
        "description": f"From {shop}",
    }


def connections(ncl):
    secrets = [(each["name"], each["host"], each["writes"]) for each in ncl("secrets list --group bo")]
    return secrets, [(each["host"], each["method"], each["path"]) for each in ncl("egress list --group bo")]


LAMPS = ("LAMPS_TOKEN", "http://lamps.test:81", "hold")
LAMP_RULES = [("lamps.test:81", "POST", "/home/api/lights/*")]


def test_without_a_terminal_nothing_is_opened_and_the_printed_commands_work(ncl, shop):
    write(shop, {f"{OURS}/needs.toml": NEEDS})
    steps = ncl(f"groups create --name bo --template {shop}")["next_steps"]
    assert connections(ncl) == ([], [])
    steps = ncl(steps[1].removeprefix("ncl ").replace("ADDRESS", "http://lamps.test:81/home"))
    for line in steps:
        if not line.startswith("#"):
            assert "error" not in ncl(line.removeprefix("ncl "), stdin="a-made-up-key")
    assert connections(ncl) == ([LAMPS, ("NOTES_TOKEN", "https://notes.example.test", "deny")], LAMP_RULES)
    assert ncl("templates setup --group bo") == "Nothing is left to set up."


def test_at_a_terminal_the_operator_is_walked_through_the_services(install, ncl, shop):
    write(shop, {f"{OURS}/needs.toml": NEEDS})
    status, screen = converse(
        install,
        ["groups", "create", "--name", "bo", "--template", str(shop)],
        ("Its address", "lamps"),
        ("Its address", "http://lamps.test:81/home"),
        ("Do this now?", "y"),
        ("(hidden)", "a-made-up-key"),
        ("Do this now?", "n"),
    )
    assert status == 0
    assert "a-made-up-key" not in screen
    assert "ncl secrets set NOTES_TOKEN" in screen.partition("next_steps")[2]
    assert connections(ncl) == ([LAMPS], LAMP_RULES)


def test_a_typed_address_is_kept_when_its_secret_is_left_for_later(install, ncl, shop):
    write(shop, {f"{OURS}/needs.toml": NEEDS})
    status, screen = converse(
        install,
        ["groups", "create", "--name", "bo", "--template", str(shop)],
        ("Its address", "http://lamps.test:81/home"),
        ("Do this now?", "y"),
        ("(hidden)", ""),
        ("Do this now?", "n"),
    )
    assert status == 0
    assert "--host http://lamps.test:81" in screen.partition("next_steps")[2]


def test_a_secret_for_two_hosts_is_asked_for_once(install, ncl, shop):
    service = '[[service]]\nname = "{0}"\naddress = "https://{0}.example.test"\nsecret = "FORGE_TOKEN"\n'.format
    write(shop, {f"{OURS}/needs.toml": service("api") + service("git")})
    status, screen = converse(
        install,
        ["groups", "create", "--name", "bo", "--template", str(shop)],
        ("Do this now?", "y"),
        ("(hidden)", "a-made-up-key"),
        ("Do this now?", "y\n"),  # A further question gets an empty answer, and so cannot hang the test.
    )
    assert (status, screen.count("(hidden)")) == (0, 1)
    assert "https://git.example.test would get the value that FORGE_TOKEN has already" in screen
    assert [each["source"] for each in ncl("secrets list --group bo")] == ["vault", "vault"]


def test_an_agent_can_ask_only_for_a_shipped_template(api, vendor, shop):
    create = "ncl groups create --name bo --template"
    vendor.script(Call("bash", {"command": f"{create} {shop}; {create} assistant; ncl groups create --name x"}), "ok")
    api.ask("make a friend")
    assert "only a shipped template" in vendor.requests[-1].results[0]
    first, _plain = api.command("approvals list")
    assert len(api.command("groups list")) == 1
    api.command("approvals approve", id=first["id"])
    assert api.command("groups get", group="bo")["template"] == "assistant 1.1.0"


@pytest.mark.parametrize("name", template.shipped_names())
def test_every_shipped_template_loads_with_nothing_skipped(ncl, name):
    assert ncl(f"groups create --name bo --template {name}")["notes"] == []


def test_wiring_a_chat_starts_the_welcome_skill(host, platform, vendor):
    api = host.start(channels=[platform])
    api.command("groups create", name="bo", template="assistant")
    host.run(platform.write("/help"))
    vendor.script("Hello, I am Bo.")
    api.command("wirings create", chat=f"{platform.name}:room", group="bo")
    until(lambda: "Hello, I am Bo." in platform.texts)
    assert "ask what they would like to start with" in vendor.requests[-1].last
