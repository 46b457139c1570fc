"""The engine for rules in SpamAssassin's `.cf` syntax, and the bundled rules."""
