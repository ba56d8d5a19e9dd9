"""What samples mean: the gauge, the verdict, events, summaries, and the comparison of runs."""
