"""Measure how often `recall` finds the right session. See docs/recall.md."""
