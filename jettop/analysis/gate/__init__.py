"""The gate: conditions on runs, alone or against a baseline."""
