"""jettop's own log format, which docs/reference/logs.md specifies."""
