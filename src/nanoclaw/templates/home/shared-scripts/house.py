"""Home Assistant. Usage: house.py find [WORD] | call SERVICE ENTITY [JSON]"""

import json
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from client import StepError, call, run, setting

SETTLE_SECONDS = 5
OFF = ("off", "standby")
UNREACHABLE = ("unavailable", "unknown")

Check = Callable[[Any], bool]
CHECKS: dict[str, Check] = {
    "turn_off": lambda now: now["state"] in OFF,
    "turn_on": lambda now: now["state"] not in OFF + UNREACHABLE,
}


def api(path: str, body: object = None) -> Any:
    return call(f"{setting('HA_URL')}/api/{quote(path)}", setting("HA_TOKEN"), body)


def act(service: str, entity: str, data: dict[str, Any], done: Check | None = None) -> Any:
    """Call a service, and return the entity's state afterwards.

    Home Assistant answers 200 even when the device is gone or did nothing.
    """
    if api(f"states/{entity}")["state"] == "unavailable":
        raise StepError(f"{entity} is unavailable")
    domain, _, verb = service.partition(".")
    api(f"services/{domain}/{verb}", data | {"entity_id": entity})
    if domain not in ("scene", "script"):  # Their state does not say whether they ran.
        done = done or CHECKS.get(verb)
    deadline = time.monotonic() + SETTLE_SECONDS
    while True:
        now = api(f"states/{entity}")
        if done is None or done(now):
            return now
        if time.monotonic() > deadline:
            raise StepError(f"{service} had no effect on {entity}, which is {now['state']}")
        time.sleep(0.25)


def line(entity: Any) -> str:
    attributes = entity["attributes"]
    state = f"{entity['state']} {attributes.get('unit_of_measurement') or ''}".strip()
    return f"{entity['entity_id']} ({attributes.get('friendly_name', '')}): {state}"


def parse_data(text: str = "{}") -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise StepError(f"{text} is not a JSON object.") from None


def main(arguments: list[str]) -> None:
    match arguments:
        case ["find", *words]:
            lines = sorted(map(line, api("states")))
            found = [each for each in lines if all(word.casefold() in each.casefold() for word in words)]
            print("\n".join(found) or "Nothing matches. Try another word, or none.")
        case ["call", service, entity, *data] if len(data) < 2:
            now = act(service, entity, parse_data(*data))
            print(line(now), json.dumps(now["attributes"], ensure_ascii=False))
        case _:
            raise StepError(__doc__)


if __name__ == "__main__":
    run(main)
