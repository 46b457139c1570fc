"""The front end of `spamctl evaluate`: its tables, files, figures and HTML report."""
