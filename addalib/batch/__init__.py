"""Experiments, jobs and run folders. Snakemake runs the notebooks through papermill."""
