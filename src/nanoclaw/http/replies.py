"""JSON in and out, with errors in the form that `ncl --json` uses."""

import json
from typing import TypeVar

import msgspec
from aiohttp import web

from nanoclaw.core.commands.dispatch import Reply
from nanoclaw.core.errors import InvalidError, TooLargeError, UserError
from nanoclaw.support.request_body import reading_body

MAX_BODY_BYTES = 1024 * 1024
READ_SECONDS = 30
STATUS = {
    "usage": 400,
    "invalid": 400,
    "unauthorized": 401,
    "refused": 403,
    "stale_login": 403,
    "not_found": 404,
    "method": 405,
    "timeout": 408,
    "too_large": 413,
    "too_many": 429,
    "internal": 500,
    "database": 503,
    "disk_full": 507,
}

Body = TypeVar("Body")


def json_response(data: object, status: int = 200) -> web.Response:
    try:
        body = msgspec.json.encode(data)
    except UnicodeEncodeError:  # It quotes a part of the request that is not UTF-8.
        body = json.dumps(data).encode()
    return web.Response(body=body, status=status, content_type="application/json")


def reply_response(reply: Reply) -> web.Response:
    return json_response(reply.as_json(), STATUS.get(reply.error.code, 409) if reply.error else 200)


def error_response(error: UserError) -> web.Response:
    return reply_response(Reply(error=error))


async def read_body(request: web.Request, kind: type[Body], limit: int = MAX_BODY_BYTES) -> Body:
    try:
        async with reading_body(request, READ_SECONDS):
            body = await request.clone(client_max_size=limit).read()
        return msgspec.json.decode(body or b"{}", type=kind)
    except web.HTTPRequestEntityTooLarge:
        raise TooLargeError(f"The request is over the limit of {limit // 1024} KB.") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidError(f"The body is not the JSON that is expected: {error}") from None


async def read_command(request: web.Request) -> tuple[str, dict[str, object]]:
    """Read a command from a request: its name is in the path, and its arguments are the body."""
    body = await read_body(request, dict[str, object])
    arguments = {key.replace("-", "_"): value for key, value in body.items() if value is not None}
    return request.match_info["name"].replace("/", " "), arguments


def read_query(request: web.Request, kind: type[Body]) -> Body:
    try:
        return msgspec.convert({key: value for key, value in request.query.items() if value}, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidError(f"The query is not what is expected: {error}") from None
