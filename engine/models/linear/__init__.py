"""Logistic regression and support vector machines, on-line and in batches."""
