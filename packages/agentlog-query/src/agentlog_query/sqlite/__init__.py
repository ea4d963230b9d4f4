"""The warehouse as a SQLite file: its tables, how they are filled, and its upkeep."""
