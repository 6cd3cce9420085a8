"""The way of a message, from a channel through a sandbox and back. It imports nothing else of ours but `protocol`."""

from datetime import timedelta

from nanoclaw.core.feature import EMPTY, Feature, Table, Timer

ERASE = "store.forgetting:erase_messages"

FEATURE = Feature(
    __name__,
    tables=(
        Table("agents", exported_as="groups"),
        Table("users", exported_as="users", kept_because="names stay, so that the audit log can be read"),
        Table("identities", exported_as="users"),
        Table("workspaces", exported_as="workspaces"),
        Table(
            "chats",
            exported_as="chats",
            kept_because="names stay, so that the audit log can be read",
            timers=(Timer("active_at"),),
        ),
        Table("routed_chats", exported_as="chats"),
        Table("wirings", exported_as="wirings"),
        Table("destinations", exported_as="destinations"),
        Table("channels", exported_as="channels", in_trial=EMPTY),
        Table("channel_state", forget=ERASE),
        Table("channel_health", timers=(Timer("since"),)),
        Table("pairings", timers=(Timer("expires_at", timedelta(minutes=15)),)),
        Table("guesses"),
        Table("knocks", forget=ERASE, timers=(Timer("time"),)),
        Table("messages", forget=ERASE, in_trial="store.messages:mark_all_read"),
        Table("requests", forget=ERASE, timers=(Timer("ended_at", condition="outcome = 'failed'"),)),
        Table(
            "sessions",
            kept_because="a task's id, which has its name, stays so that the audit log can be read",
            in_trial="store.sessions:close_all",
            timers=(
                Timer("blocked_at"),
                Timer("blocked_told"),
                Timer("closed_at"),
                Timer("deadline", timedelta(days=1), "closed_at IS NULL AND created_at > ?1"),
                Timer("created_at", condition="kind = 'scheduled' OR deadline IS NOT NULL"),
            ),
        ),
        Table("participants"),
        Table("turns", timers=(Timer("progress_at", condition="ended_at IS NULL"),)),
        Table("tool_calls", forget=ERASE),
        Table("outbox", forget=ERASE),
        Table("pieces"),
        Table("asides", kept_because="they are posted, and deleted, when their turn ends"),
        Table(
            "approvals",
            forget=ERASE,
            in_trial="store.approvals:use_up_all",
            timers=(
                Timer("expires_at", timedelta(days=1), "created_at > ?1 OR state != 'pending'"),
                Timer("created_at"),
            ),
        ),
        Table("grants", kept_because="an admin gave them", timers=(Timer("expires_at", timedelta(hours=1)),)),
        Table("audit", forget=ERASE),
        Table("revisions", kept_because="they are the history of personas and notes, and go only with a note"),
        Table("model_calls", kept_because="names stay, so that the audit log can be read"),
        Table("open_calls"),
        Table("spend_days"),
        Table("budget_stops"),
        Table("feature_versions"),
    ),
)
