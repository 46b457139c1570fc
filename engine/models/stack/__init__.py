"""What turns the evidence of several models into calibrated odds."""
