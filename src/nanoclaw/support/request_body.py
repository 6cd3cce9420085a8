"""Names what goes wrong while the body of an HTTP request is read, for the API and the webhook listener alike."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.http import HttpProcessingError

from nanoclaw.core.errors import InvalidError, UserError

MAX_CAUSE = 200


class BodyTimeoutError(UserError):
    code = "timeout"


@asynccontextmanager
async def reading_body(request: web.Request, seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        promised = f" of {request.content_length} bytes" if request.content_length else ""
        raise BodyTimeoutError(f"The body{promised} did not arrive whole within {seconds:g} seconds.") from None
    except ConnectionError:
        raise InvalidError("The connection closed before the body was whole.") from None
    except (web.RequestPayloadError, HttpProcessingError) as error:
        cause = error.__cause__ if isinstance(error.__cause__, HttpProcessingError) else error
        words = " ".join(ascii(getattr(cause, "message", str(cause)))[1:-1].split())[:MAX_CAUSE]
        raise InvalidError(f"The body cannot be read: {words}") from None
