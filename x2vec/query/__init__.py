"""Similar keys, analogies and word benchmarks, over arrays and indexes."""
