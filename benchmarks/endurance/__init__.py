"""Memory and open files over a million samples. Run `python -m benchmarks.endurance --help`."""
