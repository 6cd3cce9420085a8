"""Each agent's egress rules, and where its secrets may go."""

from dataclasses import dataclass
from enum import StrEnum

from nanoclaw.core.store.database import Database
from nanoclaw.core.store.ids import AgentId
from nanoclaw.core.store.users import Rank


class Effect(StrEnum):
    ALLOW = "allow"
    HOLD = "hold"
    DENY = "deny"

    @property
    def severity(self) -> int:
        return list(Effect).index(self)


@dataclass(frozen=True)
class Rule:
    """An egress rule. A part that is left empty stands for any.

    It applies only to the turns of its `audience`. `says` is how a card words a request that it matches.
    """

    effect: Effect
    host: str
    port: int = 0
    method: str = ""
    path: str = ""
    ca: str = ""
    id: int = 0
    audience: Rank = Rank.GUESTS
    says: str = ""


@dataclass(frozen=True)
class Binding:
    """A secret's tie to a host.

    `entry` is the value's name in the vault. An empty `scheme` is whichever the server speaks.

    `audience` is who may use the secret without an approval.
    """

    name: str
    placeholder: str
    entry: str
    scheme: str
    host: str
    port: int
    path: str = ""
    writes: Effect = Effect.HOLD
    ca: str = ""
    audience: Rank = Rank.MEMBERS


def rules(db: Database, agent_id: AgentId) -> list[Rule]:
    return db.all(Rule, "SELECT * FROM rules WHERE agent_id = ? ORDER BY id", agent_id)


def put_rule(db: Database, agent_id: AgentId, rule: Rule) -> None:
    db.run(
        """INSERT INTO rules (agent_id, effect, host, port, method, path, ca, audience, says)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET effect = excluded.effect, ca = iif(excluded.ca = '', ca, excluded.ca),
               audience = excluded.audience, says = iif(excluded.says = '', says, excluded.says)""",
        agent_id,
        rule.effect,
        rule.host,
        rule.port,
        rule.method,
        rule.path,
        rule.ca,
        rule.audience,
        rule.says,
    )


def remove_rule(db: Database, rule_id: int) -> bool:
    return bool(db.run("DELETE FROM rules WHERE id = ?", rule_id).rowcount)


def bindings(db: Database, agent_id: AgentId) -> list[Binding]:
    return db.all(Binding, "SELECT * FROM bindings WHERE agent_id = ? ORDER BY name, host, port, path", agent_id)


def put_binding(db: Database, agent_id: AgentId, binding: Binding) -> None:
    """Store a binding. Its audience becomes that of the whole secret."""
    columns = {"agent_id": agent_id, **vars(binding)}
    db.run(
        f"""INSERT INTO bindings ({", ".join(columns)}) VALUES ({", ".join("?" * len(columns))})
            ON CONFLICT DO UPDATE SET placeholder = excluded.placeholder, entry = excluded.entry,
                scheme = iif(excluded.scheme = '', scheme, excluded.scheme), writes = excluded.writes,
                ca = iif(excluded.ca = '', ca, excluded.ca)""",
        *columns.values(),
    )
    set_audience(db, agent_id, binding.name, binding.audience)


def audience_of(db: Database, agent_id: AgentId, name: str) -> Rank | None:
    """Return who may use a secret without an approval, or None if it is not bound."""
    found = db.value("SELECT audience FROM bindings WHERE agent_id = ? AND name = ?", agent_id, name)
    return Rank(found) if found else None


def set_audience(db: Database, agent_id: AgentId, name: str, audience: Rank) -> None:
    db.run("UPDATE bindings SET audience = ? WHERE agent_id = ? AND name = ?", audience, agent_id, name)


def remove_binding(db: Database, agent_id: AgentId, binding: Binding) -> None:
    db.run(
        "DELETE FROM bindings WHERE agent_id = ? AND name = ? AND host = ? AND port = ? AND path = ?",
        agent_id,
        binding.name,
        binding.host,
        binding.port,
        binding.path,
    )


def bound_entries(db: Database) -> set[str]:
    return {entry for (entry,) in db.run("SELECT entry FROM bindings")}


def remove_rule_for(db: Database, agent_id: AgentId, host: str, port: int, method: str, path: str) -> None:
    query = "DELETE FROM rules WHERE (agent_id, host, port, method, path) = (?, ?, ?, ?, ?)"
    db.run(query, agent_id, host, port, method, path)
