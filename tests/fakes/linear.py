"""Linear's GraphQL API and file store on loopback, and its signed webhook deliveries.

Each query is validated and run against Linear's own schema. No package has that as GraphQL, so it is rebuilt from the
TypeScript types that Linear generates from it.
"""

import hmac
import json
import re
import uuid
from datetime import datetime
from functools import cache

import graphql
from aiohttp import web

from tests.fakes.rest_platform import Refusal, RestPlatform
from tests.specs import published

KEY, SECRET, ORGANISATION = "lin_api_made-up-for-the-fake", "lin_wh_made-up-for-the-fake", "org-1"
TEAM = {"id": "team-1", "name": "Widgets", "visibility": "public"}
ERRORS = {401: "authentication error", 403: "forbidden", 429: "ratelimited", 400: "invalid input"}


def user(name, **more):
    return {"id": f"id-{name}", "name": name.title(), "displayName": name, "app": False, "guest": False} | more


BOT, PERSON = user("claw"), user("person")


@cache
def declared():
    """Return each type's fields, with the TypeScript type of each."""
    source = re.sub(r"(?s)/\*\*.*?\*/", "", published("linear.d.mts").read_text())
    types = re.findall(r"(?ms)^type (\w+) = [\w &]*\{$(.*?)^\}", source)
    return {name: dict(re.findall(r"(?m)^  (\w+)\??: (.*);$", body)) for name, body in types}


@cache
def schema():
    @cache
    def named(name):
        if name in graphql.specified_scalar_types:
            return graphql.specified_scalar_types[name]
        if not (fields := declared().get(name)):  # An enum, a union, or a scalar of Linear's own.
            return graphql.GraphQLScalarType(name)
        if "__typename" not in fields:
            return graphql.GraphQLInputObjectType(name, lambda: {key: typed(each) for key, each in fields.items()})
        return graphql.GraphQLObjectType(name, lambda: {key: field(name, key) for key in fields if key[0] != "_"})

    def field(owner, name):
        arguments = declared().get(f"{owner}{name[0].upper()}{name[1:]}Args", {})
        return graphql.GraphQLField(typed(declared()[owner][name]), {key: typed(it) for key, it in arguments.items()})

    def typed(text):
        if inner := re.fullmatch(r"(?:Input)?Maybe<(.*)>", text):
            return graphql.get_nullable_type(typed(inner[1]))
        if inner := re.fullmatch("Array<(.*)>", text):
            return graphql.GraphQLNonNull(graphql.GraphQLList(typed(inner[1])))
        return graphql.GraphQLNonNull(named(re.sub(r"Scalars|\W", "", text)))

    return graphql.GraphQLSchema(named("Query"), named("Mutation"), assume_valid=True)


@cache
def checked(query):
    document = graphql.parse(query)
    return document, graphql.validate(schema(), document)


def passes(item, wanted):
    tests = {"eq": lambda a, b: a == b, "in": lambda a, b: a in b, "gte": lambda a, b: a >= b, "lt": lambda a, b: a < b}
    for name, condition in wanted.items():
        if name == "createdAt":
            ((test, time),) = condition.items()
            fits = tests[test](datetime.fromisoformat(item[name]), datetime.fromisoformat(time))
        else:
            fits = tests[name](item, condition) if name in tests else item.get(name) and passes(item[name], condition)
        if not fits:
            return False
    return True


def listing(items):
    def resolve(_, filter=None, first=50, after=None):
        found, start = [each for each in reversed(items) if passes(each, filter or {})], int(after or 0)
        page = {"hasNextPage": start + first < len(found), "endCursor": str(start + first)}
        return {"nodes": found[start : start + first], "pageInfo": page}

    return resolve


class Linear(RestPlatform):
    def __init__(self, clock):
        super().__init__(clock)
        self.key, self.comments, self.issues, self.files = KEY, [], {}, {}
        self.lose_reply = False
        schema()

    def open(self, issue_id, title, description=None):
        about = {"identifier": issue_id.upper(), "url": f"https://linear.test/{issue_id}", "createdAt": self.now()}
        self.issues[issue_id] = about | {"id": issue_id, "title": title, "description": description}
        self.issues[issue_id] |= {"team": TEAM, "creator": PERSON}

    def comment(self, body, issue="eng-1", parent=None, **more):
        comment = {"id": str(uuid.uuid4()), "body": body, "user": PERSON, "createdAt": self.now(), "reactions": []}
        comment |= {"issue": self.issues.get(issue), "parent": parent and self.find(parent), **more}
        self.comments.append(comment)
        return comment["id"]

    def find(self, comment_id):
        return next((each for each in self.comments if each["id"] == comment_id), None)

    def signed(self, secret=SECRET, **changes):
        """Return a delivery's body and headers."""
        event = {"action": "create", "type": "Comment", "organizationId": ORGANISATION, "webhookId": "hook-1"}
        event |= {"createdAt": self.now(), "data": {"id": str(next(self.ids))}}
        event |= {"webhookTimestamp": int(self.clock.now().timestamp() * 1000), **changes}
        assert event.keys() <= declared()["EntityWebhookPayload"].keys()
        body = json.dumps(event).encode()
        return body, {"Linear-Signature": hmac.new(secret.encode(), body, "sha256").hexdigest()}

    def error(self, refusal):
        kind = ERRORS.get(refusal.status, "internal error")
        refusal.status = 400 if refusal.status < 500 else refusal.status  # For a rate limit too.
        return {"errors": [{"message": refusal.message, "extensions": {"type": kind}}]}

    async def answer(self, request):
        if request.method == "PUT":
            assert "Authorization" not in request.headers
            assert (request.headers["x-goog-range"], request.rel_url.raw_query_string) == ("0,9", "signature=a%2Fb")
            self.files[request.path.replace("/store/", f"{self.url}/uploads/")] = await request.read()
            return web.Response()
        if request.headers.get("Authorization") != self.key:
            raise Refusal(401, "Authentication required")
        if request.method == "GET":
            return web.Response(body=self.files[self.url + request.path])
        body = await request.json()
        document, faults = checked(body["query"])
        assert not faults
        result = graphql.execute_sync(schema(), document, self._root(), variable_values=body["variables"])
        for error in result.errors or ():
            raise error.original_error or error
        return {"data": result.data}

    guests = ()  # Of the team.

    def _root(self):
        return {
            "viewer": BOT | {"organization": {"id": ORGANISATION, "name": "Acme"}},
            "teams": listing([TEAM]),
            "team": lambda _, id: TEAM | {"members": listing([PERSON, BOT, *self.guests])},
            "issue": lambda _, id: self.issues[id],
            "comment": lambda _, id: self.find(id),
            "comments": listing(self.comments),
            "commentCreate": self._create,
            "reactionCreate": self._react,
            "reactionDelete": self._unreact,
            "fileUpload": self._upload,
        }

    def _create(self, _, input):
        self.admit_post()
        assert uuid.UUID(input["id"]).version == 4
        if self.find(input["id"]) or (input["parentId"] and self.find(input["parentId"])["parent"]):
            raise Refusal(400, "The id is taken, or the parent is itself a reply.")
        self.comment(input["body"], input["issueId"], input["parentId"], id=input["id"], user=BOT)
        if self.lose_reply:
            self.lose_reply = False
            raise Refusal(502, "Bad Gateway")
        return {"success": True}

    def _react(self, _, input):
        reaction = {"id": str(next(self.ids)), "emoji": input["emoji"], "user": BOT}
        self.find(input["commentId"])["reactions"].append(reaction)
        return {"success": True}

    def _unreact(self, _, id):
        for comment in self.comments:
            comment["reactions"] = [each for each in comment["reactions"] if each["id"] != id]
        return {"success": True}

    def _upload(self, _, contentType, filename, size):
        name, headers = next(self.ids), [{"key": "x-goog-range", "value": "0,9"}]
        urls = {"uploadUrl": f"{self.url}/store/{name}?signature=a%2Fb", "assetUrl": f"{self.url}/uploads/{name}"}
        return {"uploadFile": urls | {"headers": headers}}
