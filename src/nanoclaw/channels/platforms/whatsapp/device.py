"""The linked device: neonize, in a process of its own, which lives as long as the socket on its standard input.

neonize's Go half ends the whole process on some faults, cannot be stopped while it shows a QR code, and keeps a
database open for every connection that it has made. So it does not run in the host.

It acknowledges a message as soon as that is in its queue for us. whatsmeow, underneath, could wait for the handler
(SynchronousAck) and keep what it has decrypted (EnableDecryptedEventBuffer), but neonize offers neither. So unless
this process has written down all that it held, it leaves a mark, and the host tells the admins what may be lost.
"""

import ctypes
import json
import logging
import os
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from google.protobuf.json_format import MessageToDict, ParseDict  # type: ignore[import-untyped]
from neonize import NewClient, events  # type: ignore[import-untyped]
from neonize._binder import ProxySettings  # type: ignore[import-untyped]
from neonize.exc import NeonizeError  # type: ignore[import-untyped]
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message  # type: ignore[import-untyped]
from neonize.utils.enum import ChatPresence, ChatPresenceMedia, MediaType  # type: ignore[import-untyped]
from neonize.utils.jid import build_jid  # type: ignore[import-untyped]

from nanoclaw import net
from nanoclaw.channels.gaps import mark_receiving
from nanoclaw.channels.spool import Spool

NEWS = (
    *(events.LoggedOutEv, events.StreamReplacedEv, events.TemporaryBanEv, events.ClientOutdatedEv),
    *(events.ConnectFailureEv, events.DisconnectedEv, events.KeepAliveTimeoutEv),
)
MAX_PHOTO_BYTES = 5_000_000
QUIET_SECONDS = 0.5


class Device:
    """Reads one call a line and writes one answer or piece of news a line, in JSON. Messages go to the spool."""

    def __init__(self, host: socket.socket, folder: Path) -> None:
        self._host, self._spool, self._writing = host, Spool(folder), threading.Lock()
        self._folder = folder
        self._keeping, self._arrived = threading.Lock(), threading.Event()
        self._client = client = NewClient(quote(str(folder / "device.db")))
        client.qr(lambda _, code: self._tell(news="QR", detail=code.decode()))
        client.event(events.ConnectedEv)(lambda *_: self._tell(news="Connected"))
        client.event(events.MessageEv)(self._keep)
        client.event(events.UndecryptableMessageEv)(self._keep)
        client.event(events.PairStatusEv)(self._paired)
        client._NewClient__onLoginStatus = self._login_status  # neonize has no hook for this, and only prints it.
        for kind in NEWS:  # Not HistorySync: what was said before the link is nothing to answer.
            client.event(kind)(lambda _, event: self._tell(news=type(event).__name__))

    def serve(self) -> None:
        mark = mark_receiving(self._folder)
        threading.Thread(target=self._connect, daemon=True).start()
        with suppress(OSError), self._host.makefile() as calls:
            for line in calls:
                threading.Thread(target=partial(self._answer, *json.loads(line)), daemon=True).start()
        self._client.disconnect()
        self._drain()
        mark.unlink(missing_ok=True)

    def send(self, chat: str, message: dict[str, Any]) -> str:
        return str(self._client.send_message(_jid(chat), ParseDict(message, Message())).ID)

    def send_file(self, chat: str, path: str, name: str, kind: str) -> str:
        content, message = Path(path).read_bytes(), None
        if kind in ("image/jpeg", "image/png") and len(content) <= MAX_PHOTO_BYTES:
            with suppress(Exception):  # It may not be a picture at all.
                message = self._client.build_image_message(content)
        message = message or self._client.build_document_message(content, title=name, filename=name, mimetype=kind)
        return str(self._client.send_message(_jid(chat), message).ID)

    def send_voice(self, chat: str, path: str, seconds: int) -> str:
        """Send a voice note. neonize's own builder needs FFmpeg, and names a media type that phones do not play."""
        upload = self._client.upload(Path(path).read_bytes(), MediaType.MediaAudio)
        audio = {
            "URL": upload.url,
            "directPath": upload.DirectPath,
            "fileEncSHA256": upload.FileEncSHA256,
            "fileSHA256": upload.FileSHA256,
            "fileLength": upload.FileLength,
            "mediaKey": upload.MediaKey,
            "mimetype": "audio/ogg; codecs=opus",
            "seconds": seconds,
            "PTT": True,
        }
        return str(self._client.send_message(_jid(chat), Message(audioMessage=audio)).ID)

    def download(self, message: dict[str, Any], path: str) -> None:
        content = self._client.download_any(ParseDict(message, Message()))
        with Path(path).open("r+b") as file:  # If the host has given up, the file is gone and stays so.
            file.write(content)

    def typing(self, chat: str) -> None:
        state, media = ChatPresence.CHAT_PRESENCE_COMPOSING, ChatPresenceMedia.CHAT_PRESENCE_MEDIA_TEXT
        self._client.send_chat_presence(_jid(chat), state, media)

    def group_name(self, chat: str) -> str:
        return str(self._client.get_group_info(_jid(chat)).GroupName.Name)

    def group(self, chat: str) -> dict[str, Any]:
        return dict(MessageToDict(self._client.get_group_info(_jid(chat))))

    def pairing_code(self, phone: str) -> str:
        return str(self._client.PairPhone(phone, show_push_notification=True))

    def linked(self) -> bool:
        return bool(self._client.is_logged_in)

    def _connect(self) -> None:
        try:
            proxy = net.proxy_for("web.whatsapp.com")
            self._client.connect(proxy and ProxySettings(proxy.url.replace("socks5h:", "socks5:", 1)))
        except Exception as error:
            self._tell(news="ConnectFailure", detail=str(error))

    def _login_status(self, _client: int, status: int) -> None:
        if (word := ctypes.string_at(status).decode()) != "success":
            self._tell(news="Login", detail=word)

    def _paired(self, _: NewClient, event: Any) -> None:
        if event.Error:
            self._tell(news="PairError", detail=event.Error)

    def _answer(self, number: int, method: str, arguments: list[Any]) -> None:
        try:
            self._tell(number=number, result=getattr(self, method)(*arguments))
        except Exception as error:
            self._tell(number=number, error=str(error) or type(error).__name__)

    def _tell(self, **line: object) -> None:
        with suppress(OSError), self._writing:
            self._host.sendall(json.dumps(line).encode() + b"\n")

    def _drain(self) -> None:
        """Wait until the library has handed over all that it holds.

        The library's queue cannot be seen. It is empty when nothing has come from it for a while.
        """
        while True:
            with self._keeping:
                self._arrived.clear()
            if not self._arrived.wait(QUIET_SECONDS):
                return

    def _keep(self, _: NewClient, event: Any) -> None:
        """Write a received message to disk.

        WhatsApp has been acknowledged already and will not send it again, so it goes to disk at once.
        """
        with self._keeping:
            self._arrived.set()
            self._spool.put_when_room(self._record(event))
        self._tell(news="Message")

    def _record(self, event: Any) -> list[object]:
        source = event.Info.MessageSource
        if source.Sender.Server == "lid" and not source.SenderAlt.User:
            with suppress(NeonizeError):
                source.SenderAlt.CopyFrom(self._client.get_pn_from_lid(build_jid(source.Sender.User, "lid")))
        if isinstance(event, events.MessageEv):
            event.ClearField("Raw")
        return [MessageToDict(self._client.me), MessageToDict(event)]


def _jid(address: str) -> Any:
    return build_jid(*address.split("@"))


if __name__ == "__main__":
    logging.disable(logging.INFO)
    try:
        Device(socket.socket(fileno=0), Path(sys.argv[1])).serve()
    finally:
        os._exit(0)  # neonize's thread may never end.
