"""The yes-or-no attributes of a message: SpamAssassin-style rules, and words chosen by learning."""
