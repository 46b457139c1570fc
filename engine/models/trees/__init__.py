"""Naive Bayes, decision trees and their hybrid, with the words that they choose as attributes."""
