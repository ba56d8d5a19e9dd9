"""What a token costs, in operations and bytes, worked out from a language model's GGUF file."""
