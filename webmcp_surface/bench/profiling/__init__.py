"""The profiler's commands, and the formats and grading that they share."""
