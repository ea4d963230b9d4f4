"""The filter language: its syntax, dates and values. `scoping` turns its terms into SQL."""
