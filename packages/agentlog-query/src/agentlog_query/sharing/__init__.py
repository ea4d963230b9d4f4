"""Masking what names a person, in sessions that are to be shared."""

from agentlog_query.sharing._masker import HomeMasker, Masker

__all__ = ["HomeMasker", "Masker"]
