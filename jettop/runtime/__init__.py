"""Joins sources to analysis: a dashboard's session, the exporter, a measured command, and whole logs."""
