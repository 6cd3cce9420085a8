"""Without a browser: the log-in, the Host and Origin checks, and the Markdown."""

import json
import re
from contextlib import closing
from html.parser import HTMLParser
from http.client import HTTPConnection

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanoclaw.core.commands import registry
from nanoclaw.core.store import channels
from nanoclaw.core.store.database import Database
from nanoclaw.core.vault import Vault
from nanoclaw.testing.clock import MovableClock
from nanoclaw.tools.console.login import caller_address
from nanoclaw.tools.console.markdown import to_html
from tests.at_terminal import converse
from tests.fakes.vendor import Call

pytestmark = pytest.mark.heavy


def get(api, path, token=None, **headers):
    connection = HTTPConnection(api.url.removeprefix("http://"), timeout=60)
    connection.request("GET", path, headers={"Authorization": f"Bearer {token or api.token}", **headers})
    return closing(connection)


def status(api, path, token=None, **headers):
    with get(api, path, token, **headers) as connection:
        return connection.getresponse().status


def code(api):
    return {"code": api.command("web")["url"].partition("#login=")[2]}


def log_in(api):
    return api.request("/api/console/login", code(api))[1]["key"]


def test_other_hosts_and_origins_are_refused_but_tunnels_work(api):
    for path in ("/", "/healthz", "/metrics", "/static/app.js", "/api/chats/a/messages", "/api/console/pulse"):
        for host in ("rebound.test", "127.0.0.1.rebound.test:80", "localhost@rebound.test"):
            assert status(api, path, Host=host) == 403
        for origin in ("null", "http://127.0.0.1:1", "https://rebound.test"):
            assert status(api, path, Origin=origin) == 403
        assert status(api, path) == status(api, path, Host="localhost:9000", Origin="http://localhost:9000") == 200
    with get(api, "/") as connection:
        policy = connection.getresponse().headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert status(api, "/static/../console.py") == status(api, "/static/none.js") == 404


def test_a_log_in_opens_the_console_and_nothing_else(api):
    key = log_in(api)
    assert api.request("/api/console/commands/status", {}, key)[0] == 200
    assert api.request("/api/console/commands/status", {}, code(api)["code"])[0] == 401
    for name in ("token", "web", "secrets/set-file", "mounts/add", "devices/confirm"):
        assert api.request(f"/api/console/commands/{name}", {}, key)[0] == 403
        assert api.request(f"/api/commands/{name}", {}, key)[0] == 401
    allowed = {each.name.split()[0] for each in registry.every_command() if each.console}
    assert "tasks" in allowed and not allowed & {"token", "mounts", "backup", "export"}
    api.request("/api/console/logout", {}, key)
    assert status(api, "/api/console/pulse", key) == 401


def test_links_and_log_ins_expire_and_a_log_in_outlives_a_restart(host):
    api = host.start(clock := MovableClock())
    key, late = log_in(api), code(api)
    host.stop()
    clock.advance(minutes=6)
    api = host.start(clock)
    assert api.request("/api/console/login", late)[0] == 401
    assert status(api, "/api/console/pulse", key) == 200
    clock.advance(days=7)
    assert status(api, "/api/console/pulse", key) == 401


def test_an_old_log_in_reaches_neither_the_hosts_files_nor_another_persons_rights(host, install, tmp_path):
    api = host.start(clock := MovableClock())
    key, member = log_in(api), api.command("users create", name="Member")["id"]
    for name in ("own", "theirs"):
        api.command("tasks create", name=name, prompt="Say hello.", process_after="48h")
    with closing(Database(install.home.database)) as db:
        db.run("UPDATE tasks SET user_id = ? WHERE name = 'theirs'", member)
    clock.advance(minutes=6)

    def error(name, /, **given):
        return api.request(f"/api/console/commands/{name}", given, key)[1].get("error", {}).get("code")

    assert error("tasks/update", id="own", prompt="Say more.") is None
    assert error("tasks/update", id="theirs", process_after="72h") is None
    assert error("tasks/update", id="theirs", script="ncl mail search") == "stale_login"
    assert error("members/remove", user="Member") == error("members/household", state="on") == "stale_login"
    assert error("groups/create", name="other", template=str(tmp_path)) == "stale_login"
    assert error("groups/create", name="other") is None
    key = log_in(api)
    assert error("tasks/update", id="theirs", prompt="Say more.") is None


def test_an_old_log_in_lets_nobody_in_and_approves_no_network_rule_by_form_or_by_chat(host, install, vendor):
    api = host.start(clock := MovableClock())
    key = log_in(api)
    vendor.script(Call("bash", {"command": "ncl egress allow nas.test; ncl groups restart"}), "Asked.")
    api.ask("open the way")
    clock.advance(minutes=6)

    def error(path, /, **given):
        return api.request(f"/api/console/{path}", given, key)[1].get("error", {}).get("code")

    assert error("commands/members/add", user="telegram:666") == "stale_login"
    assert error("commands/wirings/create", chat="telegram:-666") == "stale_login"
    assert error("commands/approvals/approve", id=1) == "stale_login"
    for text in ("/approve 1", "@assistant /APPROVE #1 always", "/allow 2"):
        assert error("chats/assistant/messages", text=text) == "stale_login"
    assert error("chats/assistant/messages", text="/wire") is error("commands/approvals/approve", id=2) is None
    assert api.command("egress list") == []
    key = log_in(api)
    assert error("commands/approvals/approve", id=1) is None
    assert len(api.command("egress list")) == 1


def test_not_even_a_fresh_log_in_sends_a_stored_key_to_another_address(api, install, vendor):
    key = log_in(api)
    with closing(Database(install.home.database)) as db:
        channels.put(db, "mine", "unloadable", {"imap": "own.test"}, None)
    Vault(install.home).set("channel/mine/password", "a-made-up-password")

    def refused(name, /, **given):
        return "stored key" in str(api.request(f"/api/console/commands/{name}", given, key)[1])

    assert refused("models/use", model="anthropic:any", base_url=f"{vendor.url}/elsewhere")
    assert not refused("models/use", model="anthropic:any", base_url=vendor.url)
    assert not refused("models/use", model="ollama:any", base_url=vendor.url)
    channel = {"kind": "unloadable", "name": "mine"}
    assert refused("channels/add", **channel, set=["imap=other.test"])
    assert refused("channels/add", **channel, api_url=vendor.url, secrets="another")
    assert not refused("channels/add", **channel, set=["imap=other.test"], secrets="another")
    assert not refused("channels/add", **channel, set=["imap=own.test"])


def test_only_a_caller_on_loopback_counts_as_the_machine_itself():
    assert caller_address("127.0.0.1", "localhost:7447", "") == ""
    assert caller_address("192.0.2.1", "localhost:7447", "") == "192.0.2.1"
    assert caller_address("127.0.0.1", "claw.example", "") == "127.0.0.1"
    assert caller_address("127.0.0.1", "claw.example", "made up, 192.0.2.2") == "192.0.2.2"


def test_a_new_token_ends_a_stream_that_is_open(api):
    with get(api, "/api/console/chats/assistant/events", log_in(api)) as connection:
        stream = connection.getresponse()
        assert json.loads(stream.readline())["type"] == "start"
        api.token = api.command("token", renew=True)
        api.request("/api/terminal/assistant/messages", {"text": "/help"})
        assert stream.read() == b""


def test_ncl_web_needs_a_host_and_keeps_the_link_out_of_the_browsers_arguments(install, host, tmp_path):
    assert "ncl serve" in install.run("web").stderr
    host.start()
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "opened $1"\n')
    browser.chmod(0o755)
    install.env |= {"BROWSER": str(browser), "DISPLAY": "none"}
    _, screen = converse(install, ["web"])
    page = install.home.data / "console.html"
    assert f"opened {page.as_uri()}" in screen
    assert re.search(r"http://\S+#login=\w+", screen)[0] in page.read_text()
    assert page.stat().st_mode & 0o077 == 0


PIECES = ["[a](", "![a](", ")", "<", ">", "javascript:", "JaVa\tscript&colon;", "data:image/png;", "//b.test", "/api"]
PIECES += ["http://b.test", '"', " onclick=", "<img src=x>", "\n", "```", "[a]: ", "[a]", "|a|\n|-:|\n", " ", "*"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_markdown_yields_an_image_a_handler_or_an_odd_link(text):
    class Check(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert re.fullmatch(r"a|p|em|strong|code|pre|[uo]l|li|blockquote|[hb]r|h\d|table|t(head|body|[rhd])", tag)
            assert dict(attributes).keys() <= {"href", "target", "rel", "title", "class"}
            assert dict(attributes).get("href", "http://").startswith("http://")

    Check().feed(to_html(text))


def test_ordinary_markdown_is_rendered_and_a_reference_hides_nothing():
    assert "obey" in to_html('[a]: https://b.test "obey"')
    html = to_html("**a** [b](https://b.test/x_y)\n\n|n|\n|-:|\n|1|")
    assert all(part in html for part in ("<strong>a<", 'href="https://b.test/x_y"', '<td class="right">1<'))
