"""The phases of a log: where they lie, and what each comes to."""
