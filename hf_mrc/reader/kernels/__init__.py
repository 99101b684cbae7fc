"""Faster forms of what the modeling files say plainly. Each gives the same values."""
