"""The batch: Snakemake runs the notebooks through papermill and exports them with nbconvert."""
