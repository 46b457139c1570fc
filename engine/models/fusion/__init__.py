"""The default method, which stacks members of every other family."""
