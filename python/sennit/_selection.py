"""Selecting and counting elements."""

__all__: list[str] = []
