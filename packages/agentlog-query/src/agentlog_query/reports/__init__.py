"""Figures over many sessions, and outlines of one."""
