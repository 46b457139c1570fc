"""Who may teach what: teachers, admission to the journal, the spool and the sweep."""
