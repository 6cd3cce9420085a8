"""Reads and writes activities, which is what Bot Framework calls messages and events."""

import html
import re
from datetime import datetime
from typing import ClassVar

from nanoclaw.channels.markup import Html
from nanoclaw.channels.other_kinds import described
from nanoclaw.channels.platform import Json
from nanoclaw.channels.protocol import Incoming, Outgoing, SenderTrust

FILE = "application/vnd.microsoft.teams.file.download.info"
THUMBS = {"like": "👍", "yes": "👍", "no": "👎"}


class TeamsMarkup(Html):
    """The renderer for Teams.

    Teams also reads some Markdown, but has no dependable way to escape it or to end a line.
    """

    styles: ClassVar = {"bold": ("<strong>", "</strong>"), "italic": ("<em>", "</em>"), "strike": ("<s>", "</s>")}

    def folded(self, text: str) -> str:
        return self.code_block(text, "")


def conversation(chat: str, thread: str) -> str:
    """Return the id to post to. Without the thread in it, a reply would become a new post in its channel."""
    return f"{chat};messageid={thread}" if thread else chat


def place(activity: Json) -> tuple[str, str]:
    """Return an activity's chat and thread."""
    chat, _, thread = activity["conversation"]["id"].partition(";messageid=")
    return chat, thread


def message_id(thread: str, activity_id: str) -> str:
    """Return a reply's id with its thread's, because it can be reached only through that."""
    return f"{thread}/{activity_id}" if thread not in ("", activity_id) else activity_id


def outgoing(message: Outgoing) -> Json:
    """Return a piece as an activity. With buttons it is only a card, as Teams would post text beside one apart."""
    if not message.options:
        return {"type": "message", "text": message.text, "textFormat": "xml" if message.formatted else "plain"}
    runs = ({"type": "TextRun", "text": line or " "} for line in message.plain.split("\n"))  # They take no markup.
    card = {
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": [{"type": "RichTextBlock", "spacing": "None", "inlines": [run]} for run in runs],
        "actions": [
            {"type": "Action.Submit", "title": option, "data": {"option": str(number)}}
            for number, option in enumerate(message.options, 1)
        ],
    }
    if len(card["body"]) > 100:  # So many blocks could pass the size that a message may have.
        card["body"] = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": message.plain}]}]
    return with_attachment(contentType="application/vnd.microsoft.card.adaptive", content=card)


def with_attachment(**attachment: object) -> Json:
    return {"type": "message", "attachments": [attachment]}


def incoming(activity: Json) -> Incoming:
    """Return an activity as a message, as yet with no files."""
    (chat, thread), sender, data = place(activity), activity["from"], activity.get("channelData", {})
    entities = activity.get("entities", ())
    quote: Json = next((each["quotedReply"] for each in entities if each["type"] == "quotedReply"), {})
    mentions = [each for each in entities if each["type"] == "mention"]
    ours = [each.get("text") for each in mentions if each["mentioned"]["id"] == activity["recipient"]["id"]]
    names = (data.get(part, {}).get("name") for part in ("team", "channel"))
    replied = quote.get("messageId") or activity.get("replyToId") or thread
    return Incoming(
        chat=chat,
        id=message_id(thread, activity["id"]),
        sender=sender.get("aadObjectId") or sender["id"],
        text=_words(activity, ours),
        sender_name=sender.get("name", ""),
        direct=activity["conversation"].get("conversationType") == "personal",
        thread=thread,
        standing=SenderTrust.BOT if sender["id"].startswith("28:") else SenderTrust.PERSON,
        chat_name=activity["conversation"].get("name") or " / ".join(filter(None, names)),
        external=data.get("channel", {}).get("type") == "shared",
        mentioned=bool(ours),
        reply_to=message_id(thread, replied) if replied not in ("", activity["id"]) else None,
        quoted=quote.get("preview", ""),
        sent_at=datetime.fromisoformat(activity["timestamp"]) if "timestamp" in activity else None,
    )


def _words(activity: Json, our_mentions: list[str]) -> str:
    def mention(found: re.Match[str]) -> str:
        # The brackets keep a person who shares an agent's name from waking it.
        return f"@{''.join(found[1].split())}" if found[0] in our_mentions else f"@[{found[1]}]"

    text = re.sub(r"<at(?: [^<>]*)?>([^<]*)</at>", mention, re.sub(r"<quoted [^<>]*>", "", activity.get("text") or ""))
    text = re.sub(r"&(?:amp|lt|gt|quot|nbsp);", lambda found: html.unescape(found[0]), text).replace("\xa0", " ")
    lines = [text.replace("\r\n", "\n").strip()]
    for each in activity.get("attachments", ()):
        kind = each.get("contentType", "")
        if kind == "text/html":  # The same message once more, with what the text leaves out.
            links = map(html.unescape, re.findall(r'<a [^<>]*?href="(http[^"]+)"', each.get("content", "")))
            lines += [f"[link: {url}]" for url in links if url not in lines[0]]
        elif kind != FILE and not kind.startswith("image/"):
            lines.append(
                described(f"attachment of type {kind}", [each.get(n) for n in ("name", "contentUrl", "content")])
            )
    if value := activity.get("value"):
        lines.append(described("form", value))
    return "\n".join(filter(None, lines))
