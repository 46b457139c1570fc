"""The ways in which mail reaches the daemon. Each hands its messages to `ScanService.scan`."""
