"""E-mail as such: reading one, proving its sender, and the servers. Two channels and the mail feature share it."""
