"""Logs in by a QR code that the phone scans."""

import asyncio
import sys
from collections.abc import Callable

import aiohttp

from nanoclaw.channels.platform import Json
from nanoclaw.channels.platforms.wechat.api import Api
from nanoclaw.channels.protocol import FatalError
from nanoclaw.support import qr
from nanoclaw.support.terminal import ask, in_host

LOGIN_SECONDS = 480
MAX_CODES = 3
POLL_SECONDS = 1
TOO_LATE = "No phone was linked in time. Run this again for a new code."
REFUSALS = {
    "verify_code_blocked": "The number was entered wrongly too often. Try again later.",
    "binded_redirect": "This WeChat account is linked already. Remove the bot in WeChat, and try again.",
}


async def log_in(api: Api, say: Callable[[str], None]) -> Json:
    """Return WeChat's confirmation, which has the `bot_token` and the `baseurl` to use it at."""
    try:
        async with asyncio.timeout(LOGIN_SECONDS):
            for _ in range(MAX_CODES):
                code = await api.post("get_bot_qrcode?bot_type=3", local_token_list=[])
                say(f"Scan this with WeChat. A new one comes when it runs out.\n{qr.drawn(code['qrcode_img_content'])}")
                if confirmation := await _outcome(api, code["qrcode"]):
                    return confirmation
    except TimeoutError:
        pass
    raise FatalError(TOO_LATE)


async def _outcome(api: Api, code: str) -> Json | None:
    """Wait until a code is confirmed, or return None once it has run out."""
    answer: dict[str, str] = {}
    while True:
        try:
            reply = await api.get("get_qrcode_status", qrcode=code, **answer)
        except aiohttp.SocketTimeoutError:
            continue
        match reply.get("status"):
            case "confirmed":
                return reply
            case "expired":
                return None
            case "need_verifycode":
                answer = {"verify_code": _number_on_phone()}
                continue
            case "scaned":
                answer = {}
            case "scaned_but_redirect" if reply.get("redirect_host"):
                api.url = f"https://{reply['redirect_host']}"
            case status if status in REFUSALS:
                raise FatalError(REFUSALS[status])
        await asyncio.sleep(POLL_SECONDS)


def _number_on_phone() -> str:
    if in_host() or not sys.stdin.isatty():
        raise FatalError("WeChat asks for a number that the phone shows. Run this in a terminal, to enter it.")
    return ask("Enter the number that WeChat shows on the phone")
