"""Only the public name `rules`. The rule engine itself is in `spamctl.engine.rules`."""
