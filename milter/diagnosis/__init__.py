"""What `spamctl doctor` looks at. Nothing here changes a setting or sends mail."""
