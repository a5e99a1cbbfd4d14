"""Keyword maps that were learned from traffic: how they are stored, and how they decide."""
