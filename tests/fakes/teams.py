"""Microsoft's log-in, signing keys, Bot Connector and OneDrive on loopback.

Activities in both directions are checked against the typed models of Microsoft's Teams SDK.
"""

import json
from collections import defaultdict

import jwt
from aiohttp import web
from jwt.algorithms import RSAAlgorithm
from microsoft_teams import api, cards
from microsoft_teams.api.auth.cloud_environment import PUBLIC

from tests.fakes.rest_platform import Refusal, RestPlatform, rsa_key

APP, TENANT = "11111111-aaaa-4aaa-8aaa-111111111111", "22222222-bbbb-4bbb-8bbb-222222222222"
SECRET = "a~made-up~client~secret"
BOT = {"id": f"28:{APP}", "name": "Claw Bot"}
PERSON = {"id": "29:person", "aadObjectId": "person", "name": "Person"}
DIRECT, CHANNEL = "a:direct", "19:general@thread.tacv2"
CONTENTS = {
    "application/vnd.microsoft.card.adaptive": cards.AdaptiveCard,
    "application/vnd.microsoft.teams.card.file.consent": api.FileConsentCard,
    "application/vnd.microsoft.teams.card.file.info": api.FileInfoCard,
}


class Teams(RestPlatform):
    def __init__(self, clock):
        super().__init__(clock)
        self.secret, self.tokens, self.keys, self.key_fetches = SECRET, set(), {"microsoft": ["msteams"]}, 0
        self.sent, self.files, self.reactions, self.typed = {}, {}, defaultdict(set), 0

    def activity(self, conversation=DIRECT, **fields):
        kind = "personal" if conversation == DIRECT else "channel"
        activity = {"type": "message", "id": str(next(self.ids)), "timestamp": self.now(), "channelId": "msteams"}
        activity |= {"serviceUrl": f"{self.url}/emea/", "from": PERSON, "recipient": BOT}
        activity |= {"conversation": {"id": conversation, "conversationType": kind, "tenantId": TENANT}, **fields}
        self.referee.model(api.Activity, activity, "an activity from Teams")
        return activity

    def token(self, key="microsoft", kid=None, **changes):
        now = int(self.clock.now().timestamp())
        claims = {"iss": PUBLIC.token_issuer, "aud": APP, "serviceurl": f"{self.url}/emea/"}
        claims |= {"nbf": now, "exp": now + 3600, **changes}
        return jwt.encode(claims, rsa_key(key), "RS256", {"kid": kid or key})

    def post(self, activity, token=None):
        return self.deliver(json.dumps(activity).encode(), {"Authorization": f"Bearer {token or self.token()}"})

    def error(self, refusal):
        if refusal.message == "invalid_client":
            return {"error": "invalid_client", "error_description": "AADSTS7000215: Invalid secret.\r\nTrace ID: 1"}
        return {"error": {"code": "Refused", "message": refusal.message}}

    async def answer(self, request):
        match request.method, *request.path.strip("/").split("/"):
            case "GET", "v1", ".well-known", "openidconfiguration":
                return {"jwks_uri": f"{self.url}/keys"}
            case "GET", "keys":
                self.key_fetches += 1
                public = {name: RSAAlgorithm.to_jwk(rsa_key(name).public_key(), as_dict=True) for name in self.keys}
                return {"keys": [key | {"kid": name, "endorsements": self.keys[name]} for name, key in public.items()]}
            case "POST", tenant, "oauth2", "v2.0", "token":
                form = await request.post()
                if (tenant, form["client_id"], form["client_secret"]) != (TENANT, APP, self.secret):
                    raise Refusal(401, "invalid_client")
                assert form["scope"] == PUBLIC.bot_scope
                self.tokens.add(token := f"token-{next(self.ids)}")
                return {"access_token": token, "expires_in": 3599}
            case method, "drive", name:
                assert "Authorization" not in request.headers
                if method == "GET":
                    return web.Response(body=self.files[name])
                self.files[name] = content = await request.read()
                assert request.headers["Content-Range"] == f"bytes 0-{len(content) - 1}/{len(content)}"
                return {}
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            raise Refusal(401, "Authorization has been denied for this request.")
        if "/v3/attachments/" in request.path:
            return web.Response(body=b"a pasted picture")
        region, _, _, conversation, *path = request.path.strip("/").split("/")
        body = await request.json() if request.can_read_body else None
        return self._connector(region, conversation, [request.method, *path], body)

    def _check_card(self, model, card):
        """The SDK reads a card's parts only as their base class, so each is checked as its own type here."""
        parts = {name: each for name, each in card.items() if isinstance(each, list)}
        self.referee.model(model, card | {name: [] for name in parts} | ({"data": None} if "data" in card else {}))
        for part in (part for each in parts.values() for part in each):
            self._check_card(getattr(cards, part["type"].replace("Action.Submit", "SubmitAction")), part)

    roles = ("user",)  # Of the members of every conversation.

    def _connector(self, region, conversation, call, body):
        if body:
            self.referee.model(api.ActivityParams, body, "an activity of ours")
            for each in (each for each in body.get("attachments", ()) if "content" in each):
                self._check_card(CONTENTS[each["contentType"]], each["content"])
            assert not (body.get("text") and body.get("attachments")), "Teams would make two messages of it"
            if len(json.dumps(body, ensure_ascii=False).encode("utf-16")) > 80_000:
                raise Refusal(413, "Message size too large.")
        match call:
            case "GET", "members", "person" | "guest" as account:
                member = {"id": f"29:{account}", "userRole": "guest" if account == "guest" else "user"}
                self.referee.model(api.TeamsChannelAccount, member := member | {"tenantId": TENANT})
                return member
            case "GET", "pagedMembers":
                members = [{"id": f"29:{role}", "userRole": role, "tenantId": TENANT} for role in self.roles]
                self.referee.model(api.PagedMembersResult, page := {"members": members})
                return page
            case "POST", "activities" if body["type"] == "typing":
                self.typed += 1
                return {}
            case "POST", "activities":
                self.admit_post()
                where = {"id": (key := str(next(self.ids))), "conversation": conversation, "region": region}
                self.sent[key] = body | where
                return {"id": key}
            case "PUT", "activities", key:
                self.sent[key] = body | {name: self.sent[key][name] for name in ("id", "conversation", "region")}
                return {"id": key}
            case "DELETE", "activities", key:
                del self.sent[key]
                return web.Response()
            case method, "activities", key, "reactions", kind:
                (self.reactions[key].add if method == "PUT" else self.reactions[key].discard)(kind)
                return web.Response()
        raise Refusal(404, "Not found")
