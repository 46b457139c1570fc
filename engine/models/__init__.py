"""The filtering methods, each behind the interface in `base` and named in `registry`."""
