"""A person's own mail, over IMAP and SMTP or Gmail's API. The host holds the credential and the connection."""

from nanoclaw.core.feature import Feature

FEATURE = Feature(__name__, needs=("accounts", "conversion"), commands={"mail": "commands"})
