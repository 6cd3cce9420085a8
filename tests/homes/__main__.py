"""`python -m tests.homes` uses a real host, and keeps its home, export and backup under this release's version.

Run it before each release. Once that is out, its folder is never changed. Every secret in it is made up.
It needs what `.ci/run` installs, and downloads the models of `ncl history embed`.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import httpx2
from aiohttp import web

from nanoclaw.cli.setup import Setup
from nanoclaw.core.commands.call import Call as CommandCall
from nanoclaw.core.store.database import Database
from nanoclaw.features.packages import commands as packages
from nanoclaw.gateway.models.choice import store_key
from nanoclaw.http.token import TOKEN
from nanoclaw.testing.clock import MovableClock
from nanoclaw.testing.host import ThreadedHost
from nanoclaw.testing.install import until
from tests.accounts import MAIL_PASSWORD, ics, post_office, written
from tests.fakes import telegram
from tests.fakes.platform import Platform
from tests.fakes.service import Service
from tests.fakes.vendor import Call, Hold, Trickle, Vendor
from tests.homes.dump import (
    BACKUP,
    ELSEWHERE,
    EXPORT,
    HOMES,
    MADE_AT,
    PASSPHRASE,
    TELEGRAM_USER,
    empty_tables,
    load,
    save,
)
from tests.in_process import Ncl
from tests.install import MODELS, Install

ROOT = HOMES.parents[1]
SECRET = "made-up-secret-0123456789"


def bash(command):
    return Call("bash", {"command": command})


def configure(run, around):
    for name, text in {
        "notes/boiler.md": "The boiler is serviced in March.\n",
        "tea/SKILL.md": "---\nname: tea\ndescription: How to make tea\n---\nWarm the pot.\n",
        "home/checks/always": "#!/bin/sh\necho fine\n",
        "history.jsonl": json.dumps(
            {"id": "1", "chat": "general", "sender": "Member", "time": "2026-03-01T10:00:00Z", "text": "Gate code 4711"}
        ),
        "old.jsonl": json.dumps(
            {"id": "2", "chat": "old", "sender": "Guest", "time": "2026-01-01T10:00:00Z", "text": "Hi"}
        ),
    }.items():
        (around / name).parent.mkdir(exist_ok=True)
        (around / name).write_text(text)
    (around / "home/checks/always").chmod(0o755)
    subprocess.run(["git", "init", "-q", around / "repository"], check=True)

    own = {"group": "assistant"}
    run("groups create", name="critic", template="assistant")
    run("profile set", group="critic", description="Argues against any plan.")
    run("destinations add", name="critic", agent="critic", **own)
    run("personality set", text="Dry and short.", **own)
    run("memory save", name="bins", text="The bins go out on Tuesday.", **own)
    run("memory save", name="office", text="The office closes at six.", scope="organisation", **own)
    for _ in range(2):
        run("skills add", source=str(around / "tea"), yes=True, **own)
        (around / "tea/SKILL.md").write_text((around / "tea/SKILL.md").read_text() + "Then pour.\n")
    run("skills add", source=str(around / "tea"), shared=True, yes=True)
    run("skills assign", name="tea", group="critic")
    run("mcp add", name="broken", command="false", group="critic")
    run("groups create", name="spare")
    run("mcp add", name="docs", url="https://mcp.example.org/mcp", group="spare")
    with patch.object(packages, "_add_to_image"):  # It would build one.
        run("packages add", names=["ffmpeg"], group="spare")
    run("mounts add", path=str(around / "notes"), **own)
    run("secrets set", name="HA_TOKEN", value=SECRET, host="ha.example.org", **own)
    run("egress deny", host="ads.example.org", **own)
    run("budgets set", monthly_usd=50, **own)
    run("sources add folder", path=str(around / "notes"), group=["assistant"])
    run("history import", file=str(around / "history.jsonl"), **own)
    run("history import", file=str(around / "old.jsonl"), **own)
    run("history forget", chat="old", yes=True)
    run("history embed")
    run("channels add", kind="webhook", secrets=SECRET, chat="http:hooks", **own)
    run("alerts rules add", source="ci/*", prompt="Find the cause.", **own)
    run("alerts repos add", path=str(around / "repository"))
    run("alerts chat", chat="http:hooks")
    run("alerts send", source="backup/nightly", severity="warning", text="The disk was not mounted.")
    run("users create", name="Member")
    run("users link", user="Member", identity="test:member")
    run("members add", workspace="webhook", **own)
    run("pair", **own)
    run("groups create", name="retired")
    run("groups delete", group="retired")


def converse(install, host, platform):
    api, vendor, run = install.api, install.vendor, install.api.command
    vendor.default = lambda request: "Noted."
    send = Call("send_message", {"text": "Here it is.", "files": ["list.txt"]})
    vendor.script(bash("echo milk > list.txt"), send, "The list is saved.")
    api.ask("My word is pelican. Make a shopping list.")
    vendor.script(Call("recall", {"query": "gate code"}), Call("ask_agent", {"agent": "critic", "question": "Why?"}))
    api.ask("Ask the critic about the gate.", "plans")
    run("wirings create", chat="http:plans", group="critic")
    run("wirings route", chat="http:plans", by="description")
    run("dispatch set", hops=2)
    run("commitments add", what="Order the parts", who="Member", due="2027-02-01", chat="http:main", group="assistant")
    vendor.script(bash("echo 'Be exact.' | ncl persona set"), "I have asked.")
    api.ask("Change your persona.", "granted")
    run("approvals approve", id=run("approvals list")[0]["id"], scope="task")
    until(lambda: not install.query("SELECT 1 FROM approvals WHERE NOT told"))
    until(lambda: not install.query("SELECT 1 FROM requests WHERE outcome IS NULL"))
    api.ask("Forget this.", "cleared")
    api.ask("/clear", "cleared")

    host.run(platform.write("Hello?", "stranger", "stranger-direct"))
    host.run(platform.write("0000-0000-0000", "stranger", "stranger-direct"))
    host.run(platform.write("Hello.", "member", "direct"))
    hook = until(lambda: run("channels list")[0]["url"])
    httpx2.post(hook, content="The door is open.", headers={"Authorization": f"Bearer {SECRET}"}, trust_env=False)
    until(lambda: api.texts("agent", "hooks"))
    run("memory save", name="diet", text="No nuts.", person="Member", scope="person", group="assistant")

    gate = """echo seen > /workspace/task/mark; echo '{"wakeAgent": true}'"""
    task = run(
        "tasks create", name="brief", prompt="Write the brief.", recurrence="0 9 * * 1", script=gate, group="assistant"
    )
    run("tasks run", id=task["series_id"])
    until(lambda: install.query("SELECT 1 FROM tasks WHERE runs AND request_id IS NULL"))

    vendor.script(bash("echo 'Be bold.' | ncl persona set"), "I have asked.")
    api.ask("Change your persona.", "changes")
    until(lambda: not install.query("SELECT 1 FROM requests WHERE outcome IS NULL"))
    run("recall", query="pelican", group="assistant")


def follow_up(install, clock):
    """A decision whose assumption is contradicted, and a question that is researched."""
    api, vendor, run = install.api, install.vendor, install.api.command

    def reviewer(request):
        if not (found := re.search(r'<message id="(\d+)"[^>]*>\nThe boiler will not last', request.text)):
            return "{}"
        source = {"id": int(found[1]), "quote": "will not last a year"}
        return json.dumps({"contradicted": [{"assumption": 1, "source": source}]})

    api.ask("We keep the boiler.", "house")
    decision = {"what": "Keep the boiler", "assumes": ["It lasts a year"], "quote": ["We keep the boiler"]}
    run("decisions add", **decision, chat="http:house", group="assistant")
    api.ask("The boiler will not last a year.", "house")
    with patch.object(vendor, "default", reviewer):
        run("history scan run")
    clock.advance(minutes=1)
    until(lambda: install.query("SELECT 1 FROM retold"))

    run("research set", daily=3)
    run("research add", question="Which boiler is best?", goal="Stay warm", group="assistant")
    until(lambda: run("research list")[0]["status"] == "done")


def use_as_member(install, host, platform, clock):
    """A member's mailbox, calendar, check-in, tasks and chat token, and a secret that is asked for."""
    api, vendor, run = install.api, install.vendor, install.api.command
    own = {"user": "Member", "group": "assistant"}

    def do(command):
        vendor.script(bash(command), "Done.")
        host.run(platform.write("Do it.", "member", "direct"))
        until(lambda: not install.query("SELECT 1 FROM requests WHERE outcome IS NULL"))

    do("ncl tasks create --name often --prompt Greet. --recurrence '*/5 * * * *'")
    do("ncl secrets request WEATHER_KEY --host weather.example.org --reason 'For the forecast.'")
    with post_office() as post, Service() as school:
        account = {"address": "member@home.test", "secret": MAIL_PASSWORD, **post.servers}
        Ncl(install.home.root)("connect", service="mail", check_in=True, **account, **own)
        post.deliver(written("The parcel is on its way."))
        start = f"{clock.now() + timedelta(minutes=20):%Y%m%dT%H%M%SZ}"
        school.routes["/term.ics"] = ics(f"UID:1\nSUMMARY:Concert\nDTSTART:{start}\nDURATION:PT1H").encode()
        Ncl(install.home.root)("connect", service="ics", address="School", url=f"{school.url}/term.ics", **own)
        ((series,),) = install.query("SELECT series_id FROM tasks WHERE series_id LIKE 'check-in%'")
        run("tasks run", id=series)
        until(lambda: install.query("SELECT 1 FROM check_ins, task_runs"))
        until(lambda: not install.query("SELECT 1 FROM tasks WHERE request_id"))
        run("tasks pause", id=series)  # Its servers do not outlast this.
        do("ncl mail search")
    asked = {"model": "assistant", "messages": [{"role": "user", "content": "Hello from a program."}]}
    assert api.request("/v1/chat/completions", asked, run("tokens create", name="editor", **own))[0] == 200
    with closing(Database(install.home.database)) as db:
        db.insert("feature_versions", package="nanoclaw_plants", version=1)  # As of a feature that was uninstalled.


def leave_work_open(install, host, platform, bot, pager):
    """A reply, a page and an alert's turn that wait for their servers, a message for its budget, and two turns."""
    api, vendor, run = install.api, install.vendor, install.api.command

    async def unavailable(request):
        return web.Response(status=503)

    run("channels add", kind="telegram", secrets=telegram.TOKEN, api_url=bot.url)
    run("users link", user="Member", identity=f"telegram:{TELEGRAM_USER}")
    bot.write(TELEGRAM_USER, TELEGRAM_USER, "Hello again.")
    until(lambda: bot.sent and not install.query("SELECT 1 FROM marks"))

    run("budgets set", daily_usd="0.001", group="critic")
    run("wirings create", chat="http:thrift", group="critic")
    api.post("This one waits for the budget.", "thrift")
    until(lambda: install.query("SELECT 1 FROM budget_stops"))

    platform.down, pager.routes["/page"] = True, unavailable
    run("alerts pagers add", name="phone", url=f"json://{pager.host}/page")
    run("alerts chat", chat="test:direct")
    run("alerts send", source="ci/build", severity="critical", text="The build is red.")
    until(lambda: install.query("SELECT 1 FROM pages WHERE attempts"))
    host.run(platform.write("/help", "member", "direct"))
    until(lambda: install.query("SELECT 1 FROM outbox WHERE attempts"))
    vendor.script(bash("echo Likes maps. | ncl memory save user_maps"), step := Hold("never"))
    api.post("This one is still open.", "open", id="open-1")
    assert step.reached.wait(60)
    vendor.script(Trickle(["This reply is being written. " * 20, Hold(None)]))
    bot.write(TELEGRAM_USER, TELEGRAM_USER, "So is this one.")
    until(lambda: install.query("SELECT 1 FROM drafts"))


def keep(install, folder):
    """Save the home of a host that is at work, as a power cut would leave it, with its export and a backup of it."""
    assert not (empty := empty_tables(install.home.database)), f"Use whatever fills these tables: {empty}"
    Ncl(install.home.root)("export", file=str(install.home.root / EXPORT))
    shutil.rmtree(folder, ignore_errors=True)
    save(install.home, folder)
    copy = Ncl(install.home.root.with_name("copy"))
    load(folder, copy.home, ELSEWHERE)
    copy("backup", file=str(folder / BACKUP), passphrase=PASSPHRASE)
    (folder / BACKUP).chmod(0o644)


def main():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    os.environ.pop("ANTHROPIC_API_KEY", None)
    clock = MovableClock(MADE_AT)
    with (
        tempfile.TemporaryDirectory() as around,
        Vendor() as vendor,
        telegram.Telegram(clock) as bot,
        Service() as pager,
    ):
        install = Install(Path(around, "home").resolve(), vendor)
        with closing(CommandCall(install.home, clock)) as call:
            Setup(call, interactive=False).run(MODELS["anthropic"], vendor.url, "Europe/Berlin", check=False)
            store_key(call.vault, "anthropic", vendor.key)
            call.vault.set(TOKEN, "made-up-api-token")
            install.configure(port=0, webhooks__port=0)
            host, platform = ThreadedHost(install), Platform()
            try:
                configure(host.start(clock, [platform]).command, install.home.root.parent)
                converse(install, host, platform)
                follow_up(install, clock)
                use_as_member(install, host, platform, clock)
                leave_work_open(install, host, platform, bot, pager)
                keep(install, folder := HOMES / version)
            finally:
                host.stop()
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    files[folder / BACKUP] = gzip.decompress(files[folder / BACKUP])
    local = [os.fsencode(each) for each in (ROOT, f"{Path.home()}/", around)]
    assert not (naming := [path for path, data in files.items() if any(each in data for each in local)]), naming
    print(f"Wrote {len(files)} files to {folder}.")


main()
