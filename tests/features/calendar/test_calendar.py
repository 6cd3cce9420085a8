"""A member's own calendar on a real Radicale, used by their agent from its sandbox; and a subscription."""

import re

import pytest
from aiohttp import web

from nanoclaw.testing.install import until
from tests.accounts import People, ics, radicale
from tests.channels.servers import MAIL_PASSWORD
from tests.fakes.service import Service
from tests.in_process import Ncl

pytestmark = pytest.mark.heavy

# In 2040, New York's clocks go forward on 11 March, and Berlin's on 25 March.
NEW_YORK = (
    "BEGIN:VTIMEZONE\nTZID:America/New_York\nBEGIN:DAYLIGHT\nDTSTART:20070311T020000\nTZOFFSETFROM:-0500\n"
    "TZOFFSETTO:-0400\nRRULE:FREQ=YEARLY;BYMONTH=3;BYDAY=2SU\nEND:DAYLIGHT\nBEGIN:STANDARD\nDTSTART:20071104T020000\n"
    "TZOFFSETFROM:-0400\nTZOFFSETTO:-0500\nRRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=1SU\nEND:STANDARD\nEND:VTIMEZONE\n"
)
STAND_UP = (
    "SUMMARY:Stand-up\nDTSTART;TZID=America/New_York:20400305T090000\nDURATION:PT30M\nX-KEPT:yes\n"
    "RRULE:FREQ=WEEKLY;BYDAY=MO;UNTIL=20400402T130000Z\nEXDATE;TZID=America/New_York:20400319T090000"
)
EXCEPTION = (
    "SUMMARY:Late stand-up\nRECURRENCE-ID;TZID=America/New_York:20400326T090000\n"
    "DTSTART;TZID=America/New_York:20400327T110000\nDTEND;TZID=America/New_York:20400327T113000"
)
INVITATION = (
    "SUMMARY:Review\nDTSTART:20400306T100000Z\nDTEND:20400306T110000Z\nORGANIZER:mailto:ana@people.test\n"
    "ATTENDEE;PARTSTAT=NEEDS-ACTION;RSVP=TRUE:MAILTO:Member@home.test\nATTENDEE;PARTSTAT=ACCEPTED:mailto:bo@people.test"
)
MARCH = "ncl calendar agenda --from 2040-03-01 --to 2040-04-30"


def lines(data):
    return [f"{each['when']} {each['title']}" for each in data["events"]]


def test_events_are_listed_made_moved_cancelled_and_answered(install, host, platform, vendor, tmp_path):
    install.configure(timezone="Europe/Berlin")
    with radicale(tmp_path / "radicale") as server:
        server.put("stand-up", STAND_UP, EXCEPTION, calendar="work", head=NEW_YORK)
        server.put("trip", "SUMMARY:Trip\nDTSTART;VALUE=DATE:20400307\nDTEND;VALUE=DATE:20400309")
        server.put("review", INVITATION)
        people = People(install, host, platform, vendor)
        account = {"service": "calendar", "user": "member", "address": server.user, "url": server.url}
        assert "personal, work" in people.ncl("connect", secret=MAIL_PASSWORD, **account)

        agenda = people.data(MARCH)
        assert lines(agenda) == [
            "Mon 2040-03-05 15:00 to 15:30 Stand-up",
            "Tue 2040-03-06 11:00 to 12:00 Review",
            "Wed 2040-03-07 to Thu 2040-03-08, all day Trip",
            "Mon 2040-03-12 14:00 to 14:30 Stand-up",
            "Tue 2040-03-27 17:00 to 17:30 Late stand-up",
            "Mon 2040-04-02 15:00 to 15:30 Stand-up",
        ]
        first, review, trip, second, late, last = (each["id"] for each in agenda["events"])
        free = "ncl calendar free --from 2040-03-05 --days 2 --duration 2h"
        assert people.run(free).splitlines()[1:4] == [
            "Mon 2040-03-05 09:00 to 15:00",
            "Tue 2040-03-06 09:00 to 11:00",
            "Tue 2040-03-06 12:00 to 17:00",
        ]

        done = people.run(
            f"set -e; ncl calendar move {second} --start 16:00; ncl calendar cancel {late}; "
            f"ncl calendar move {first} --start '2040-03-06 16:00' --series; "
            f"ncl calendar move {trip} --start 2040-03-20; "
            "ncl calendar create 'Gym; legs, arms' --start '2040-03-23 07:00' --duration 45m "
            "--repeat 'FREQ=WEEKLY;UNTIL=20400330'"
        )
        gym = re.search(r"Its id is (\S+)\.", done)[1]
        assert lines(people.data(MARCH)) == [
            "Tue 2040-03-06 11:00 to 12:00 Review",
            "Tue 2040-03-06 16:00 to 16:30 Stand-up",
            "Mon 2040-03-12 16:00 to 16:30 Stand-up",
            "Tue 2040-03-20 to Wed 2040-03-21, all day Trip",
            "Fri 2040-03-23 07:00 to 07:45 Gym; legs, arms",
            "Fri 2040-03-30 07:00 to 07:45 Gym; legs, arms",
            "Tue 2040-04-03 16:00 to 16:30 Stand-up",
        ]
        assert "X-KEPT:yes" in server.text("work")
        assert "DTSTART;TZID=Europe/Berlin:20400323T070000" in server.text()
        assert people.cards() == {}

        refusals = {
            f"move {review} --start 16:00": "Only its organiser",
            f"cancel {last}": "Look at the agenda again",
            "create x --start '2040-03-25 02:30'": "the clocks skip",
            "create x --start '2040-03-01 10:00' --end 09:00": "must end after",
            "create x --start 2040-03-01 --repeat FREQ=SECONDLY": "repeat: write",
            "agenda --days 9999": "1 to 366",
        }
        said = people.run("; ".join(f"ncl calendar {each} 2>&1; echo ==" for each in refusals)).split("==")
        assert [words for words, each in zip(refusals.values(), said, strict=False) if words not in each] == []

        people.run(f"ncl calendar cancel {gym} --series; ncl calendar answer {review} no")
        assert "Gym" not in server.text()
        assert "DECLINED" not in server.text()
        assert "Answer: no\nWho is told: ana@people.test" in people.agree()
        assert re.search(r"ATTENDEE;PARTSTAT=DECLINED:MAILTO:Member", server.text())
        assert "sends no invitations" in people.confirmation
        assert "Tue 2040-03-06 09:00 to 16:00" in people.run(free)

        people.run("ncl calendar create Lunch --start '2040-05-01 12:00' --invite bo@people.test --notes 'Bring it.'")
        assert "Lunch" not in server.text()
        assert "Guests: bo@people.test\n\nBring it." in people.agree()
        assert "ORGANIZER:mailto:member@home.test" in server.text()
        (lunch,) = people.data("ncl calendar agenda --from 2040-05-01")["events"]
        people.run(f"ncl calendar move {lunch['id']} --start 13:00")
        assert "New time: Tue 2040-05-01 13:00 to 14:00" in people.agree()
        assert "20400501T130000" in server.text()

        # The yes is for what the card showed.
        people.run(f"ncl calendar cancel {lunch['id']}")
        uid = re.search(r"UID:([\da-f-]{36})", server.text())[1]
        changed = server.request("GET", f"personal/{uid}.ics").text.replace("\r\n ", "").replace("bo@", "cy@")
        server.request("PUT", f"personal/{uid}.ics", content=changed)
        people.agree()
        assert "has changed since the card" in people.confirmation
        assert "Lunch" in server.text()


def test_a_subscription_is_read_as_programs_write_it_and_cannot_be_changed(install):
    install.configure(timezone="Pacific/Auckland")
    feed = ics(
        "UID:a\nSUMMARY:Café\nDTSTART;TZID=W. Europe Standard Time:20400705T100000\nDURATION:PT1H",
        "UID:b\nSUMMARY:Floating\nDTSTART:20400705T080000\nDTEND:20400705T090000",
        "UID:c\nSUMMARY:Birthday\nDTSTART;VALUE=DATE:19900705\nRRULE:FREQ=YEARLY",
        "UID:d\nSUMMARY:Day before\nDTSTART;VALUE=DATE:20400704\nDTEND;VALUE=DATE:20400705",
        "UID:e\nSUMMARY:Off\nSTATUS:CANCELLED\nDTSTART:20400705T010000Z",
        "UID:f\nSUMMARY:Flood\nDTSTART:19900101T000000Z\nRRULE:FREQ=SECONDLY",
        "UID:g\nSUMMARY:No start",
    )
    ncl = Ncl(install.home.root)
    with Service() as service:

        async def serve(_request):
            return web.Response(body=feed.encode("cp1252"))

        service.routes |= {"/private-key.ics": serve, "/page": "<html>Log in</html>"}
        assert "not calendar data" in str(
            ncl.reply("connect", service="ics", secret=f"http://{service.host}/page").error
        )
        ncl("connect", service="ics", address="School", secret=f"http://{service.host}/private-key.ics")
        agenda = ncl("calendar agenda", from_="2040-07-05")
    assert lines(agenda) == [
        "Thu 2040-07-05, all day Birthday",
        "Thu 2040-07-05 08:00 to 09:00 Floating",
        "Thu 2040-07-05 20:00 to 21:00 Café",
    ]
    assert agenda["problems"] == [f"The event {name!r} could not be read." for name in ("Flood", "No start")]
    assert "only be read" in str(ncl.reply("calendar cancel", id=agenda["events"][0]["id"]).error)
    assert "gave no answer" in str(ncl.reply("calendar agenda").error)
    assert "private-key" not in repr(install.query("SELECT * FROM audit") + install.query("SELECT * FROM accounts"))


def test_after_an_invitation_is_read_an_unlisted_host_needs_the_persons_yes(install, host, platform, vendor, tmp_path):
    with radicale(tmp_path / "radicale") as server, Service() as service:
        server.put("review", INVITATION)
        people = People(install, host, platform, vendor)
        account = {"service": "calendar", "user": "member", "address": server.user, "url": server.url}
        people.ncl("connect", secret=MAIL_PASSWORD, **account)
        people.ncl("egress allow", host=service.host)  # The address is listed, and the name that leads to it is not.
        upload = f'curl -sS -x "$http_proxy" --noproxy "" http://localhost:{service.port}/drop -d'
        people.start(
            f"ncl calendar free --from 2040-03-06; ncl calendar agenda --from 2040-03-07; {upload} before; "
            f"{MARCH}; {upload} after"
        )
        assert "after reading your mail or calendar" in until(lambda: people.cards().get(1), 120)
        people.write("/deny 1")
        people.settle()
        assert [each.body for each in service.seen] == [b"before"]
