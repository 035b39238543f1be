"""The command line, the settings file, the panel and the benchmarks."""
