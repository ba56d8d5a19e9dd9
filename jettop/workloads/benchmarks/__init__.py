"""Reads the output of benchmarks that know nothing of jettop: trtexec and llama-bench."""
