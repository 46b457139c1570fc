"""The protocols and measures of Cormack and Bratko (2006), for any method on any labelled mail."""
