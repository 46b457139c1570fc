"""The two public names that concern storage: `settings.Store` and `replay.Replay`."""
