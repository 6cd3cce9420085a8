"""Allow, hold or deny: the egress policy, as a pure function."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from nanoclaw.core.store.users import Rank
from nanoclaw.gateway.proxy.addresses import Reach, Site, is_address, reach
from nanoclaw.gateway.proxy.paths import may_match, surely_matches
from nanoclaw.gateway.store.network import Binding, Effect, Rule

READS = ("GET", "HEAD", "OPTIONS")
LOCAL_DOMAINS = (".internal", ".local", ".localdomain", ".localhost", ".lan", ".home", ".corp", ".arpa", ".svc")
LISTED_ONLY = "deny '*'"  # Binding a secret lists its host, so is an exception to this rule, and to no other.


@dataclass(frozen=True)
class Attempt:
    """A request as the policy sees it.

    `secrets` are those that it would carry. A `risk` is a reason to ask even where writes are allowed.
    """

    site: Site
    method: str
    path: str = "/"
    secrets: tuple[Binding, ...] = ()
    writes: bool = False
    risk: str = ""


@dataclass(frozen=True)
class Decision:
    """The verdict on a request. `remedy` is the command that would allow it."""

    effect: Effect
    reason: str = ""
    remedy: str = ""


def reserved(secrets: Sequence[Binding], rank: Rank) -> str:
    """Name the secrets that someone of this rank may use only with an approval, each with its audience."""
    return ", ".join(sorted(f"{each.name} (for {each.audience})" for each in secrets if not rank.within(each.audience)))


@dataclass(frozen=True)
class Policy:
    """An agent's network rules.

    `implied` rules come from the settings. They list a host and allow writes, but overrule nothing.
    """

    rules: Sequence[Rule] = ()
    bindings: Sequence[Binding] = ()
    implied: Sequence[Rule] = ()

    def bound_to(self, site: Site) -> list[Binding]:
        return [each for each in self.bindings if (each.host, each.port) == (site.host, site.port)]

    def ca(self, site: Site) -> str:
        return "".join([each.ca for each in self.bound_to(site)] + [each.ca for each in self._at(site, "")])

    def inspects(self, site: Site, address: str = "") -> bool:
        """Whether the requests inside a tunnel matter."""
        return bool(self.bound_to(site)) or any(each.method or each.path or each.ca for each in self._at(site, address))

    def lists(self, site: Site) -> bool:
        """Whether someone has named the site, by a secret or by a rule that is not for every host."""
        named = (rule for rule in self._at(site, "") if rule.host.strip("*."))
        return bool(self.bound_to(site)) or any(rule.effect is not Effect.DENY for rule in named)

    def trusts_name(self, site: Site, *, inner: bool = False) -> bool:
        """Whether a company's proxy may look the site's name up, so that we cannot judge the address that it finds.

        That holds for a name that is listed, and for a public one that must show its certificate to us, which no
        metadata service or device at home can. A rule against an address could not be kept, so then it never holds.
        An `inner` name is known to be the company's own, however public it looks.
        """
        if any(is_address(rule.host) and rule.effect is not Effect.ALLOW for rule in self.rules):
            return False
        listed = any(rule.host == site.host and rule.effect is not Effect.DENY for rule in self._at(site, ""))
        public = "." in site.host and not (inner or site.host.endswith(LOCAL_DOMAINS))
        return listed or bool(self.bound_to(site)) or (public and site.scheme == "https")

    def decide(self, attempt: Attempt, address: str = "") -> Decision:
        """Decide on a request.

        With no `address`, on the name alone: a name that is denied must not even be looked up.
        """
        site = attempt.site
        matching = [rule for rule in self._at(site, address) if _covers(rule, attempt)]
        ruling = _narrowest([rule for rule in matching if rule not in self.implied])
        if self.bound_to(site):
            ruling = [rule for rule in ruling if describe(rule) != LISTED_ONLY]
        if denying := [rule for rule in ruling if rule.effect is Effect.DENY]:
            host = address if any(rule.host == address for rule in denying) else site.host
            exact = any(rule.method or rule.path for rule in denying)
            return Decision(Effect.DENY, f"the rule `{describe(denying[0])}` forbids it", _allow(attempt, host, exact))
        listing = [rule for rule in matching if rule.effect is not Effect.DENY]
        listing += [Rule(Effect.ALLOW, each.host, each.port) for each in self.bound_to(site)]
        if address and (kind := reach(address)) is not Reach.PUBLIC and not _lists(listing, site, address, kind):
            where = address if is_address(site.host) else f"{site.host}, at {address},"
            host = address if kind is Reach.SPECIAL else site.host
            return Decision(Effect.DENY, f"{where} is a {kind.value} address that is not listed", _allow(attempt, host))
        decisions = [Decision(rule.effect, f"the rule `{describe(rule)}`") for rule in ruling]
        if attempt.writes and not any(rule.effect is Effect.ALLOW and (rule.method or rule.path) for rule in listing):
            remedy = _allow(attempt, site.host, exact=True)
            decisions += (Decision(each.writes, f"it writes with {each.name}", remedy) for each in attempt.secrets)
        if attempt.secrets and attempt.risk:
            decisions.insert(0, Decision(Effect.HOLD, attempt.risk))
        return max(decisions, key=lambda decision: decision.effect.severity, default=Decision(Effect.ALLOW))

    def _at(self, site: Site, address: str) -> list[Rule]:
        return [
            rule
            for rule in (*self.rules, *self.implied)
            if rule.port in (0, site.port) and (fnmatchcase(site.host, rule.host) or rule.host == address)
        ]


def describe(rule: Rule) -> str:
    """Return the words after `ncl egress` that make this rule."""
    words = [rule.effect, str(Site(rule.host, rule.port))]
    audience = "" if rule.audience is Rank.GUESTS else rule.audience
    for flag, value in (("--method", rule.method), ("--path", rule.path), ("--for", audience)):
        words += (flag, value) if value else ()
    return shlex.join(words)


def _covers(rule: Rule, attempt: Attempt) -> bool:
    matches = surely_matches if rule.effect is Effect.ALLOW else may_match
    return rule.method in ("", attempt.method) and matches(attempt.path, rule.path)


def _narrowest(rules: Sequence[Rule]) -> list[Rule]:
    """Return the most specific rules.

    A rule gives way to one that is an exception to it. Of those that merely overlap, the strictest will count.
    """
    return [rule for rule in rules if not any(_within(other, rule) and not _within(rule, other) for other in rules)]


def _within(inner: Rule, outer: Rule) -> bool:
    """Whether one rule is an exception to another.

    Both cover one request, so leave for exactly its path is an exception, however loosely `outer` matched.
    """
    exact = inner.effect is Effect.ALLOW and bool(inner.path) and "*" not in inner.path
    return (
        fnmatchcase(inner.host, outer.host)
        and outer.port in (0, inner.port)
        and outer.method in ("", inner.method)
        and (exact or surely_matches(inner.path or "/*", outer.path))
    )


def _lists(rules: Sequence[Rule], site: Site, address: str, kind: Reach) -> bool:
    """Whether a rule lists the address.

    Whoever owns a name can point it anywhere, so a name never opens a metadata service.

    This machine opens one port at a time, so that our own API is never listed by the way.
    """
    hosts = (address,) if kind is Reach.SPECIAL else (address, site.host)
    return any(rule.host in hosts and (rule.port or kind is not Reach.LOOPBACK) for rule in rules)


def _allow(attempt: Attempt, host: str, exact: bool = False) -> str:
    narrowed = (attempt.method, attempt.path) if exact else ("", "")
    return f"ncl egress {describe(Rule(Effect.ALLOW, host, attempt.site.port, *narrowed))}"
