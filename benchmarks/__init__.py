"""Timings. Run them on an idle machine, as `python -m benchmarks.NAME`."""
