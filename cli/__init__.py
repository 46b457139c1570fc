"""The `spamctl` command: one small module a subcommand."""
