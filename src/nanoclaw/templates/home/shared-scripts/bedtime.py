"""Runs the routine in bedtime.toml, and checks each step. With --check, it only looks for mistakes in that file."""

import re
import sys
import tomllib
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.request import Request

from client import FILES, StepError, read_file, run, send, setting
from house import act, api

ROUTINE = FILES / "bedtime.toml"
TRANSPORT = "urn:schemas-upnp-org:service:AVTransport:1"
ACTION = "GetRemainingSleepTimerDuration"
TIMER_SLACK_SECONDS = 30

KEYS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "off": ("a list of entity ids", lambda value: type(value) is list and all(type(each) is str for each in value)),
    "music.player": ("an entity id", lambda value: type(value) is str),
    "music.volume_percent": ("a whole number up to 100", lambda value: type(value) is int and 0 <= value <= 100),
    "music.playlist": ("text", lambda value: type(value) is str),
    "music.shuffle": ("true or false", lambda value: type(value) is bool),
    "music.sleep_minutes": ("a whole number from 1 to 1439", lambda value: type(value) is int and 0 < value < 1440),
}


def load() -> tuple[list[str], dict[str, Any]]:
    """Read the routine, and return what to turn off and the music."""
    try:
        routine = tomllib.loads(read_file(ROUTINE))
    except tomllib.TOMLDecodeError as error:
        raise StepError(f"{ROUTINE.name}: {error}") from None
    music = routine.pop("music") if isinstance(routine.get("music"), dict) else {}
    for key, value in (routine | {f"music.{key}": value for key, value in music.items()}).items():
        if key not in KEYS:
            raise StepError(f"{ROUTINE.name} has {key}, and takes only {', '.join(KEYS)}.")
        if not KEYS[key][1](value):
            raise StepError(f"{ROUTINE.name}: {key} must be {KEYS[key][0]}.")
    if music and "player" not in music:
        raise StepError(f"{ROUTINE.name}: [music] needs a player.")
    if not (routine.get("off") or music):
        raise StepError(f"There is no routine in {ROUTINE} yet. Ask what it should do.")
    return routine.get("off", []), music


def turn_off(entity: str) -> str:
    act(f"{entity.partition('.')[0]}.turn_off", entity, {})
    return f"{entity} is off"


def set_attribute(service: str, player: str, name: str, value: float) -> None:
    act(f"media_player.{service}", player, {name: value}, lambda now: near(now["attributes"].get(name), value))


def near(found: float | None, wanted: float) -> bool:
    return found is not None and abs(found - wanted) < 0.005


def play(music: dict[str, Any]) -> str:
    """Start the music. It is one step, so that nothing plays unless the volume is down."""
    player = music["player"]
    if "volume_percent" in music:
        set_attribute("volume_set", player, "volume_level", music["volume_percent"] / 100)
    if "playlist" in music:
        media = {"media_content_type": "playlist", "media_content_id": music["playlist"]}
        act("media_player.play_media", player, media, lambda now: now["state"] == "playing")
    if "shuffle" in music:  # After the playlist: a radio station cannot be shuffled.
        set_attribute("shuffle_set", player, "shuffle", music["shuffle"])
    return ", ".join(f"{key} {value}" for key, value in music.items() if key != "sleep_minutes")


def set_timer(player: str, seconds: int) -> str:
    """Set the sleep timer. Home Assistant does not show it, so the speaker itself is asked."""
    act("sonos.set_sleep_timer", player, {"sleep_time": seconds})
    envelope = (
        '<?xml version="1.0"?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"'
        ' s:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"><s:Body>'
        f'<u:{ACTION} xmlns:u="{TRANSPORT}"><InstanceID>0</InstanceID></u:{ACTION}></s:Body></s:Envelope>'
    )
    headers = {"Content-Type": 'text/xml; charset="utf-8"', "SOAPACTION": f'"{TRANSPORT}#{ACTION}"'}
    answer = send(Request(f"{setting('SONOS_URL')}/MediaRenderer/AVTransport/Control", envelope.encode(), headers))
    if not (left := re.search(r"<RemainingSleepTimerDuration>((\d+):(\d+):(\d+))<", answer.decode(errors="replace"))):
        raise StepError("the speaker has no sleep timer running, so the music will not stop by itself")
    if abs(int(left[2]) * 3600 + int(left[3]) * 60 + int(left[4]) - seconds) > TIMER_SLACK_SECONDS:
        raise StepError(f"the speaker's sleep timer reads {left[1]}, and should be {seconds // 60} minutes")
    return f"the speaker's sleep timer reads {left[1]}"


def exists(entity: str) -> str:
    return f"{entity} exists, and is {api(f'states/{entity}')['state']}"


def attempt(step: Callable[[], str]) -> bool:
    try:
        print(f"ok: {step()}")
    except StepError as error:
        print(f"FAILED: {error}")
        return False
    return True


def main(arguments: list[str]) -> None:
    off, music = load()
    if arguments == ["--check"]:
        steps = [partial(exists, entity) for entity in [*off, music.get("player")] if entity]
    elif arguments:
        raise StepError(__doc__)
    else:
        steps = [partial(turn_off, entity) for entity in off]
        steps += [partial(play, music)] if music else []
        steps += [partial(set_timer, music["player"], music["sleep_minutes"] * 60)] if "sleep_minutes" in music else []
    outcomes = [attempt(step) for step in steps]  # One dead bulb does not keep the others on.
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    run(main)
