"""The words and files of a Telegram message. They are read from its JSON, which may hold kinds that are new to us."""

from collections.abc import Iterator
from typing import Any

from nanoclaw.channels.other_kinds import MAX_DEPTH, described
from nanoclaw.channels.platform import Json

# The kinds of file that a message can have, each with a name for when it comes with none.
MEDIA = {
    "document": "file",
    "animation": "animation.mp4",
    "voice": "voice.ogg",
    "voice_note": "voice.ogg",
    "audio": "audio.mp3",
    "video": "video.mp4",
    "video_note": "video.mp4",
    "live_photo": "video.mp4",
    "photo": "photo.jpg",
}
# What says who sent a message, where and how.
ENVELOPE = {
    *("message_id", "date", "chat", "from", "message_thread_id", "is_topic_message", "direct_messages_topic"),
    *("sender_chat", "sender_boost_count", "sender_business_bot", "sender_tag", "via_bot", "receiver_user"),
    *("guest_query_id", "guest_bot_caller_user", "guest_bot_caller_chat", "business_connection_id", "origin"),
    *("reply_to_message", "external_reply", "quote", "reply_to_story", "reply_to_checklist_task_id", "reply_markup"),
    *("reply_to_poll_option_id", "edit_date", "has_protected_content", "is_from_offline", "is_automatic_forward"),
    *("is_paid_post", "paid_star_count", "media_group_id", "author_signature", "link_preview_options", "effect_id"),
    *("show_caption_above_media", "has_media_spoiler", "ephemeral_message_id", "entities", "caption_entities"),
}
# Telegram's own notes on the chat, which nobody said.
HOUSEKEEPING = (
    *("new_chat_", "left_chat_", "delete_chat_", "chat_owner_", "chat_background_", "community_chat_", "migrate_"),
    *("group_chat_", "supergroup_chat_", "channel_chat_", "forum_topic_", "general_forum_", "video_chat_"),
    *("message_auto_delete_", "pinned_message", "boost_added", "write_access_", "connected_website"),
    *("direct_message_price_", "paid_message_price_"),
)
SHOWN = {"text", "caption", "rich_message", "checklist", "sticker", *MEDIA}
STACKED = ("buttons", "blocks", "items")  # Each of their entries begins a line.
# The fields of a rich message's nodes that hold words, in reading order.
WORDY = ("summary", "text", "expression", "alternative_text", "button", *STACKED, "caption", "credit")


def words_of(message: Json) -> str:
    """Return a message's text. What is not plainly typed is led in, so that it never passes for a command."""
    marked = message.get("entities") or message.get("caption_entities") or []
    lines = [
        message.get("text") or message.get("caption"),
        *(f"[link: {each['url']}]" for each in marked if "url" in each),
    ]
    if rich := message.get("rich_message"):
        lines.append(_blocks(rich.get("blocks")) or described("rich_message", rich))
    if checklist := message.get("checklist"):
        lines.append(f"[checklist] {checklist.get('title', '')}")
        lines += [f"- {_box(each.get('completion_date'))}{each.get('text', '')}" for each in checklist.get("tasks", ())]
    if sticker := message.get("sticker"):
        lines.append(f"[sticker {sticker.get('emoji', '')}]")
    # Beside words or a file, a new field that is a mere flag or number is one more fact about the envelope.
    bare = not (message.keys() & SHOWN)
    for kind, content in message.items():
        known = kind in ENVELOPE or kind in SHOWN or kind.startswith(("forward_", *HOUSEKEEPING))
        if not known and (bare or isinstance(content, dict | list)):
            lines.append(described(kind, content))
    if "forward_origin" in message:
        lines.insert(0, "[forwarded]")
    return "\n".join(filter(None, lines))


def is_housekeeping(message: Json) -> bool:
    return any(kind.startswith(HOUSEKEEPING) for kind in message)


def files_of(node: Any, depth: int = MAX_DEPTH) -> Iterator[tuple[str, Json]]:
    """Yield the usual name and the JSON of each file in a message, those in its rich blocks included."""
    for kind, value in node.items() if isinstance(node, dict) and depth else ():
        if kind in MEDIA and value and not (kind == "animation" and "document" in node):  # That is the same file.
            file = value[-1] if isinstance(value, list) else value  # The largest size of a photo.
            if "file_id" in file:
                yield MEDIA[kind], file
        elif kind in ("rich_message", "blocks", "items", "paid_media"):
            for each in value if isinstance(value, list) else [value]:
                yield from files_of(each, depth - 1)


def _box(done: object) -> str:
    return "[x] " if done else "[ ] "


def _blocks(blocks: Any) -> str:
    return "\n".join(filter(None, map(_said, blocks or ())))


def _said(node: Any) -> str:
    match node:
        case list():
            return "".join(map(_said, node))
        case {"cells": rows}:
            lines = [_said(node.get("caption")), *(" | ".join(_said(cell.get("text")) for cell in row) for row in rows)]
            return "\n".join(filter(None, lines))
        case {"label": label, "blocks": blocks}:
            box = _box(node.get("is_checked")) if node.get("has_checkbox") else ""
            return f"{label or '-'} {box}" + _blocks(blocks).replace("\n", "\n  ")
        case {"url": url, "text": text}:
            return url if (label := _said(text)) == url else f"{label} ({url})"
        case {"type": "strikethrough" | "superscript" | "subscript" as style, "text": text}:
            return {"strikethrough": "~~{}~~", "superscript": "^({})", "subscript": "_({})"}[style].format(_said(text))
        case {"type": "anchor" | "divider"}:
            return ""
        case {"location": location}:
            return f"{described('location', location)} {_said(node.get('caption'))}".strip()
        case dict():
            parts = ((_blocks if field in STACKED else _said)(node.get(field)) for field in WORDY)
            said, kind = "\n".join(filter(None, parts)), node.get("type", "block")
            return said if said or node.keys() & {*WORDY, *MEDIA} else described(kind, node)
    return "" if node is None else str(node)
