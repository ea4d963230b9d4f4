"""Tokens and estimated cost. `totals` is the API; `cost_view` gives the same figures to SQL."""
