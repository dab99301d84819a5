"""Benchmarks, for Linux. They work in a scratch folder with a scratch home; docs/performance.md has the figures."""
