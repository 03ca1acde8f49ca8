"""Seeded, damaged input for everything that the project parses."""
