"""A person's own calendars, over CalDAV, Google's API or an ICS address. The host holds the credential."""

from nanoclaw.core.feature import Feature

FEATURE = Feature(__name__, needs=("accounts",), commands={"calendar": "commands"})
