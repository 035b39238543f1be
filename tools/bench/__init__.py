"""Benchmarks. Peers are timed in the same run, and targets are ratios wherever they can be."""
