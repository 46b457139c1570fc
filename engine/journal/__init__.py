"""The journal of lessons, which is the truth: its records, its SQL, its schedule and its export."""
