"""What is known of a message besides its content. One file a check: see `base.Check`."""
