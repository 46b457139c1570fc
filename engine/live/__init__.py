"""From the journal to current models: the loader, the background updater and snapshots."""
