"""Briefs: short accounts of sessions, made by rules from the log's own words.

`collecting` finds the sessions and reads all that could go in. `fitting` then decides how much of
it there is room for.
"""
