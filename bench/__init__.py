"""Benchmarks: each checks a result, then times Sennit beside the roof and its peers."""
