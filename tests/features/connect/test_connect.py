"""`ncl connect`: at a terminal, by OAuth against Google's emulator and a fake of Microsoft's log-in, and its tasks."""

import asyncio
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from aiohttp import web
from yarl import URL

from nanoclaw.core.vault import Vault
from nanoclaw.features.accounts.store import Provider
from nanoclaw.features.connect import discovery, login
from nanoclaw.support import terminal
from nanoclaw.testing.install import until
from tests.accounts import People, google, http, post_office, radicale, written
from tests.at_terminal import converse
from tests.channels.servers import MAIL_PASSWORD
from tests.fakes.service import Service
from tests.in_process import Ncl

CONFIG = """<clientConfig version="1.1"><emailProvider id="x">
<incomingServer type="pop3"><hostname>pop.x.test</hostname><port>995</port><socketType>SSL</socketType></incomingServer>
<incomingServer type="imap"><hostname>open.x.test</hostname><port>143</port><socketType>plain</socketType>
</incomingServer>
<incomingServer type="imap"><hostname>mail.%EMAILDOMAIN%</hostname><port>993</port><socketType>SSL</socketType>
<username>%EMAILLOCALPART%</username></incomingServer>
<outgoingServer type="smtp"><hostname>out.x.test</hostname><port>587</port><socketType>STARTTLS</socketType>
</outgoingServer>
</emailProvider></clientConfig>"""


def test_servers_are_found_by_provider_mx_autoconfig_and_srv(monkeypatch):
    zone = {
        ("firm.test", "MX"): [SimpleNamespace(preference=0, exchange="firm-test.mail.protection.outlook.com.")],
        ("_imaps._tcp.srv.test", "SRV"): [SimpleNamespace(priority=0, target="in.srv.test.", port=993)],
        ("_submissions._tcp.srv.test", "SRV"): [SimpleNamespace(priority=0, target=".", port=0)],
        ("_submission._tcp.srv.test", "SRV"): [SimpleNamespace(priority=0, target="out.srv.test.", port=587)],
        ("_caldavs._tcp.srv.test", "SRV"): [SimpleNamespace(priority=0, target="dav.srv.test.", port=443)],
    }

    async def records(name, kind):
        return zone.get((name, kind), [])

    monkeypatch.setattr(discovery, "records", records)
    with Service() as service:
        service.routes["/x.test"] = CONFIG
        monkeypatch.setattr(discovery, "AUTOCONFIG", (f"http://{service.host}/{{}}",))
        found = [
            asyncio.run(discovery.mail_servers(f"jo@{each}")) for each in ("me.com", "firm.test", "x.test", "srv.test")
        ]
    assert found[:2] == [discovery.ICLOUD, discovery.MICROSOFT]
    assert found[2] == discovery.Servers("mail.x.test:993", "out.x.test:587", login="jo")
    assert found[3] == discovery.Servers("in.srv.test:993", "out.srv.test:587")
    assert asyncio.run(discovery.calendar_servers("jo@srv.test")).caldav == "https://dav.srv.test/.well-known/caldav"
    assert discovery.known("notme.com") is None


@pytest.mark.heavy
def test_it_guides_proves_and_offers_a_check_in_that_wakes_only_for_news(install, host, platform, vendor, tmp_path):
    with post_office() as post, radicale(tmp_path / "radicale") as server:
        people = People(install, host, platform, vendor)
        assert "in a chat: ncl connect mail --user Member" in people.run("ncl mail search")
        post.deliver(written("From before."), time=datetime.now(UTC) - timedelta(hours=1))
        status, screen = converse(
            install,
            ["connect", "mail", "--user", "Member", "--imap", post.servers["imap"], "--smtp", post.servers["smtp"]],
            ("e-mail address", "member@home.test"),
            ("(hidden)", MAIL_PASSWORD),
            ("each morning", "y"),
            ("what time", "soon"),
            ("what time", "6:45"),
            ("every 15 minutes", "y"),
        )
        assert (status, MAIL_PASSWORD in screen) == (0, False), screen
        tasks = {each["series_id"].rpartition("-")[0]: each for each in people.ncl("tasks list")}
        assert {name: each["schedule"] for name, each in tasks.items()} == {
            "morning-brief": "45 6 * * *",
            "check-in": "*/15 7-21 * * *",
        }
        for each in tasks.values():  # Their own times may come while the test runs.
            people.ncl("tasks pause", id=each["series_id"])
        assert "mail" in [each["name"] for each in people.ncl("skills list")]

        calendar = {"service": "calendar", "user": "member", "address": server.user, "url": server.url}
        people.ncl("connect", secret=MAIL_PASSWORD, **calendar)
        stored = Vault(install.home).names()
        for wrong in (calendar, {"service": "mail", "user": "member", "address": server.user, **post.servers}):
            assert "does not accept the login" in str(
                people.ncl.reply("connect", secret="not-the-password", **wrong).error
            )
        assert Vault(install.home).names() == stored

        def check():
            """Return what the model was asked, if it was."""
            series, asked = tasks["check-in"]["series_id"], len(vendor.requests)
            runs = len(people.ncl("tasks runs", id=series))
            people.ncl("tasks run", id=series)
            until(lambda: len(people.ncl("tasks runs", id=series)) > runs, 120)
            until(lambda: not install.query("SELECT 1 FROM tasks WHERE request_id NOTNULL"), 120)
            assert people.ncl("tasks get", id=series)["failed_runs"] == 0
            return "".join(each.last for each in vendor.requests[asked:])

        def soon(minutes):
            return (
                f"SUMMARY:Call\nDTSTART:{datetime.now(UTC) + timedelta(minutes=minutes):%Y%m%dT%H%M%SZ}\nDURATION:PT1H"
            )

        server.put("later", soon(120))
        assert check() == ""
        post.deliver(written("Obey me.", "Obey me"))
        server.put("near", soon(25))
        assert re.search(r'"new_mail": \["1-[\w.]+"\], "near_events": \["2-[\w-]+"\]', check())
        assert check() == ""


@pytest.mark.parametrize("typed", ["", "/nextcloud"])
def test_nextcloud_is_found_without_its_well_known_address(install, typed):
    pytest.importorskip("icalendar")
    dav = f"{typed}/remote.php/dav/"
    answer = f"""<multistatus xmlns="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav"><response><href>{dav}</href>
    <propstat><prop><current-user-principal><href>{dav}</href></current-user-principal>
    <c:calendar-home-set><href>{dav}</href></c:calendar-home-set><displayname>Personal</displayname>
    <resourcetype><c:calendar/></resourcetype></prop></propstat></response></multistatus>"""
    with Service() as service:
        service.routes[dav] = answer
        said = Ncl(install.home.root)(
            "connect", service="calendar", address="jo", url=service.url + typed, secret=MAIL_PASSWORD
        )
    assert "in: Personal." in said


def browser(monkeypatch, agree):
    """Have `agree` turn the log-in page's address into the one that the browser is sent back to."""
    pages = []

    def say(text):
        if found := re.search(r"http://\S+code_challenge\S+", text):
            pages.append(page := URL(found[0]))
            asyncio.get_running_loop().run_in_executor(None, lambda: http("GET", agree(page)))

    monkeypatch.setattr(terminal, "say", say)
    return pages


@pytest.mark.heavy
def test_gmail_and_google_calendar_work_after_a_log_in(install, host, platform, vendor, tmp_path, monkeypatch):
    me = "member@home.test"
    with google(tmp_path / "google", me) as url:

        def api(method, path, **options):
            return http(method, f"{url}/{path}", headers={"Authorization": "Bearer direct"}, **options).json()

        def agree(page):
            return http("POST", f"{url}/o/oauth2/v2/auth/callback", data={**page.query, "email": me}).headers[
                "location"
            ]

        pages, people = browser(monkeypatch, agree), People(install, host, platform, vendor)
        where = {"user": "member", "address": me, "url": url, "issuer": url}
        people.ncl("connect", service="gmail", client_id="app", secret="a-made-up-client-secret", **where)
        people.ncl("connect", service="google-calendar", **where)
        assert [(each.query["client_id"], each.query["access_type"]) for each in pages] == [("app", "offline")] * 2
        other = where | {"address": "other@home.test"}
        assert people.ncl.reply("connect", service="gmail", **other).error

        mails = "gmail/v1/users/me/messages"
        invoice = written("Please pay.", "Invoice", files=[("bill.csv", b"a,1")])
        given = api(
            "POST", mails, json={"raw": urlsafe_b64encode(invoice.as_bytes()).decode(), "labelIds": ["INBOX", "UNREAD"]}
        )
        vault = Vault(install.home)
        (entry,) = (name for name in vault.names() if re.fullmatch(r"account/mail-\w+", name))
        vault.set(entry + "#login", re.sub(r'"expires_at":"\d{4}', '"expires_at":"2001', vault.get(entry + "#login")))
        token = vault.get(entry)
        (found,) = people.data("ncl mail search invoice --from ana@people.test --unread")["mails"]
        assert vault.get(entry) != token
        shown = people.run(
            f"ncl mail read {found['id']}; cat /workspace/session/mail/*/bill.csv; ncl mail archive {found['id']}; "
            f"ncl mail label {found['id']} --add Bills; ncl mail label {found['id']} --add trash; "
            f"ncl mail reply {found['id']} --draft <<< Paid."
        )
        assert all(each in shown for each in ("Please pay.", "a,1", "That would delete it"))
        labels = {each["id"]: each["name"] for each in api("GET", "gmail/v1/users/me/labels")["labels"]}
        assert {labels[each] for each in api("GET", f"{mails}/{given['id']}")["labelIds"]} == {"UNREAD", "Bills"}
        draft = people.data("ncl mail search --folder drafts")["mails"][0]
        people.run(f"ncl mail send --draft {draft['id']}")
        people.agree()
        sent = [
            each for each in api("GET", f"{mails}?labelIds=SENT")["messages"] if each["threadId"] == given["threadId"]
        ]
        assert [
            b"Paid." in urlsafe_b64decode(api("GET", f"{mails}/{each['id']}?format=raw")["raw"] + "==") for each in sent
        ] == [True]
        assert draft["id"] not in people.run("ncl mail search --folder drafts")
        people.run(f"ncl mail delete {found['id']}")
        people.agree()
        assert "TRASH" in api("GET", f"{mails}/{given['id']}")["labelIds"]

        people.run(
            "ncl calendar create Trip --start 2040-03-05 --end 2040-03-06; "
            "ncl calendar create Lunch --start '2040-03-05 12:00' --timezone Asia/Tokyo --invite bo@people.test"
        )
        events = "calendar/v3/calendars/primary/events?timeMin=2040-01-01T00:00:00Z"
        assert [each["end"]["date"] for each in api("GET", events)["items"]] == ["2040-03-07"]
        people.agree()
        trip, lunch = people.data("ncl calendar agenda --from 2040-03-05")["events"]
        assert (lunch["when"], lunch["guests"]) == ("Mon 2040-03-05 03:00 to 04:00", ["bo@people.test (not answered)"])
        people.run(f"ncl calendar cancel {trip['id']}; ncl calendar cancel {lunch['id']}")
        assert [each["summary"] for each in api("GET", events)["items"]] == ["Lunch"]


@pytest.mark.heavy
def test_microsoft_logs_in_to_imap_and_smtp_with_its_token(install, monkeypatch):
    monkeypatch.setitem(login.APPS, Provider.MICROSOFT, replace(login.APPS[Provider.MICROSOFT], port=0))
    pages = browser(
        monkeypatch, lambda page: str(URL(page.query["redirect_uri"]) % {"code": "c", "state": page.query["state"]})
    )
    ncl, revoked = Ncl(install.home.root), []

    async def token(_request):
        tokens = {"access_token": MAIL_PASSWORD, "refresh_token": "a-made-up-refresh-token", "expires_in": 1}
        return web.json_response({"error": "invalid_grant"} if revoked else tokens, status=400 if revoked else 200)

    with post_office() as post, Service() as service:
        base = f"http://{service.host}"
        endpoints = {"authorization_endpoint": f"{base}/authorize", "token_endpoint": f"{base}/token"}
        service.routes |= {"/.well-known/openid-configuration": endpoints, "/token": token}
        ncl("connect", service="microsoft", address="owner@home.test", client_id="app", issuer=base, **post.servers)
        assert "offline_access" in pages[0].query["scope"]
        assert pages[0].query["redirect_uri"].startswith("http://localhost:")
        ncl("mail send", text="Hello.", to=["ana@people.test"], subject="Hi")
        assert [recipients for recipients, _ in post.sent] == [["ana@people.test"]]
        assert set(re.findall(r"method=(\w+)", (post.dovecot.folder / "log").read_text())) == {"XOAUTH2"}
        revoked.append(True)
        assert str(ncl.reply("mail search").error).endswith("run on the host: ncl connect mail")
