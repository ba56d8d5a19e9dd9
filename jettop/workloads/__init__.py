"""Every origin of measured work: reports, servers, benchmarks and --items. Each gives `Work` records."""
