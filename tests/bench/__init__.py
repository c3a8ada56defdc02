"""The benchmarks of `./dev bench`. docs/performance.md describes the method."""
