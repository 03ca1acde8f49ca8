"""The front page of the project, on Flask. It publishes the benchmark results as a tool."""
