"""Checks that ask the DNS about a message. Each returns results; policy alone weighs and acts."""
