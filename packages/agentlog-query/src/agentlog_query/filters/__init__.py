"""The one filter language: its syntax, and what each field means."""
