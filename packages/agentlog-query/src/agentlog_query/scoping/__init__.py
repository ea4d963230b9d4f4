"""Turning a `Selection` into SQL. Every value that the user typed is a bound parameter."""
