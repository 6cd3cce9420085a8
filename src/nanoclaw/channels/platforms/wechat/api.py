"""Tencent's iLink API for bots, and the CDN that holds its files, encrypted."""

import asyncio
import base64
import hashlib
import os
import secrets
from collections.abc import AsyncIterator
from pathlib import Path

import aiohttp
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7
from yarl import URL

from nanoclaw.channels import rest
from nanoclaw.channels.platform import Json
from nanoclaw.channels.protocol import FatalError, RetryAfterError, UndeliverableError
from nanoclaw.net import aio

API_URL = "https://ilinkai.weixin.qq.com"
CDN_URL = "https://novac2c.cdn.weixin.qq.com/c2c"
DOMAINS = (".qq.com", ".wechat.com")
VERSION = (2, 4, 9)  # Of Tencent's own client, whose protocol this speaks.
CLIENT = {"iLink-App-Id": "bot", "iLink-App-ClientVersion": str(int.from_bytes(bytes(VERSION)))}
BASE_INFO = {"channel_version": ".".join(map(str, VERSION)), "bot_agent": "NanoClaw/1"}
TIMEOUT = aiohttp.ClientTimeout(connect=30, sock_read=60)  # A long poll lasts 35 s.
SESSION_EXPIRED = -14
LOGGED_OUT = "WeChat has ended the session, and the code has to be scanned again."


class ApiError(ConnectionError):
    """A refusal, which comes in the body of a 200."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"WeChat answered {code} {message}".strip())
        self.code = code


class Api:
    def __init__(self, own_server: str | None, url: str | None, token: str) -> None:
        self._own_server = own_server
        self.url, self.token = url or own_server or API_URL, token

    async def post(self, path: str, **body: object) -> Json:
        uin = base64.b64encode(str(secrets.randbits(32)).encode()).decode()
        headers = CLIENT | {"AuthorizationType": "ilink_bot_token", "X-WECHAT-UIN": uin}
        if self.token:
            headers["Authorization"], body["base_info"] = f"Bearer {self.token}", BASE_INFO
        return await self._request("POST", path, json=body, headers=headers)

    async def get(self, path: str, **query: str) -> Json:
        return await self._request("GET", path, params=query, headers=CLIENT)

    async def _request(self, method: str, path: str, **options: object) -> Json:
        url = self._checked(f"{self.url.rstrip('/')}/ilink/bot/{path}")
        async with aio.request(method, url, timeout=TIMEOUT, allow_redirects=False, **options) as response:
            if response.status in (401, 403):
                raise FatalError(LOGGED_OUT)
            if response.status == 429:
                raise RetryAfterError(rest.retry_after(response.headers, 60))
            if response.status != 200:
                raise ConnectionError(f"WeChat answered with HTTP {response.status}")
            reply: Json = await response.json(content_type=None) or {}
        if SESSION_EXPIRED in (reply.get("ret"), reply.get("errcode")):
            raise FatalError(LOGGED_OUT)
        if code := reply.get("ret") or reply.get("errcode"):
            raise ApiError(code, reply.get("errmsg") or "")
        return reply

    async def upload(self, path: Path, media_type: int, recipient: str) -> tuple[Json, int]:
        """Put a file on the CDN. Return what a message refers to it by, and its size there."""
        key, name = os.urandom(16), secrets.token_hex(16)
        encrypted, digest = await asyncio.to_thread(_encrypted, path, key)
        sizes = {"rawsize": path.stat().st_size, "rawfilemd5": digest, "filesize": len(encrypted)}
        about = {"filekey": name, "media_type": media_type, "to_user_id": recipient, "aeskey": key.hex()}
        slot = await self.post("getuploadurl", **about, **sizes, no_need_thumb=True)
        usual = URL(f"{CDN_URL}/upload") % {"encrypted_query_param": slot.get("upload_param", ""), "filekey": name}
        url = self._checked(slot.get("upload_full_url") or str(usual))
        async with aio.request("POST", url, data=encrypted, allow_redirects=False) as response:
            if not (reference := response.headers.get("x-encrypted-param")):
                problem = f"WeChat did not take the file: {response.headers.get('x-error-message', response.status)}"
                raise (UndeliverableError if 400 <= response.status < 429 else ConnectionError)(problem)
        encoded_key = base64.b64encode(key.hex().encode()).decode()
        return {"encrypt_query_param": reference, "aes_key": encoded_key, "encrypt_type": 1}, len(encrypted)

    async def download(self, content: Json) -> AsyncIterator[bytes]:
        """Yield the file of an item's content, decrypted."""
        media = content["media"]
        usual = URL(f"{CDN_URL}/download") % {"encrypted_query_param": media.get("encrypt_query_param", "")}
        url, key = self._checked(media.get("full_url") or str(usual)), _key_of(content)
        async with aio.request("GET", url, timeout=TIMEOUT, allow_redirects=False) as response:
            if response.status != 200:
                raise OSError(f"WeChat's file server answered {response.status}")
            chunks = response.content.iter_chunked(2**20)
            async for chunk in _decrypted(chunks, key) if key else chunks:
                yield chunk

    def _checked(self, address: str) -> URL:
        """Return an address that a reply or a message named, if it is Tencent's or the operator's."""
        url = URL(address.strip(), encoded=True)
        own = self._own_server and url.origin() == URL(self._own_server).origin()
        if not (own or (url.scheme == "https" and (url.host or "").endswith(DOMAINS))):
            raise UndeliverableError(f"{url.host} is not a server of WeChat's.")
        return url


def _key_of(content: Json) -> bytes:
    """Return a file's key, which comes as hex, as base64, or as base64 of hex. Some pictures have none."""
    key = content.get("aeskey", "").encode() or base64.b64decode(content["media"].get("aes_key", ""))
    return bytes.fromhex(key.decode()) if len(key) == 32 else bytes(key)


def _encrypted(path: Path, key: bytes) -> tuple[bytes, str]:
    content, padder, cipher = path.read_bytes(), PKCS7(128).padder(), Cipher(algorithms.AES(key), modes.ECB())
    encrypted = cipher.encryptor().update(padder.update(content) + padder.finalize())
    return encrypted, hashlib.md5(content, usedforsecurity=False).hexdigest()


async def _decrypted(chunks: AsyncIterator[bytes], key: bytes) -> AsyncIterator[bytes]:
    decryptor, unpadder = Cipher(algorithms.AES(key), modes.ECB()).decryptor(), PKCS7(128).unpadder()
    async for chunk in chunks:
        yield unpadder.update(decryptor.update(chunk))
    yield unpadder.update(decryptor.finalize()) + unpadder.finalize()
