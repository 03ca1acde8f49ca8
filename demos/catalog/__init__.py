"""A shop on Starlette and SQLite, whose views serve people and agents alike."""
