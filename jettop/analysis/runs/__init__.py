"""Runs as their summaries' documents show them, and the comparison of several."""
