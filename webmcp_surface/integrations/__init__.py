"""One thin adapter for each framework. Import the one that you use."""
