"""A suite is a module whose `run(bench)` yields tables. Its docstring says what it measures."""

NAMES = ("dashboard", "settled", "pages", "logs", "runs", "replay", "commands", "ssh", "servers")
HEADLINES = ("dashboard", "settled", "ssh", "logs")  # a quick run takes the first table of each
