"""A booking site on plain Django forms. Only `surface.py` knows of agents."""
