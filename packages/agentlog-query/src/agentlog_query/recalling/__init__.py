"""Answering a question in the user's own words with the sessions that fit it best.

`question` turns it into terms, `ranking` scores sessions and passages, and `excerpts` picks the
lines to show. They know no store. `answers` joins them to the warehouse.
"""
