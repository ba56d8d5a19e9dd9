"""Language models' servers, found among a board's processes and read from outside."""
