"""Behind the commands: Snakemake runs the notebooks through papermill, nbconvert exports them."""
