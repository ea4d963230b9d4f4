"""Appending records to session logs: where each one goes, under which lock."""
