# conda env create -f environment.yml && conda activate addalib
name: addalib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - pytorch>=2.6  # conda picks the CUDA build on a machine that has a GPU
  - torchvision
  - beautifulsoup4>=4.13
  - filelock>=3.12.3
  - ipykernel>=7
  - ipywidgets>=8.1
  - jupyterlab>=4
  - latex2mathml>=3.77
  - matplotlib-base>=3.8
  - nbconvert-core>=7.16.5
  - numba>=0.61
  - pandas>=2.2
  - papermill>=2.6
  - pillow>=11.3
  - pooch
  - pydantic>=2.7
  - rich
  - safetensors
  - scikit-learn>=1.5
  - seaborn-base>=0.13
  - timm>=1.0.15
  - tqdm
  - typer>=0.16
  - pip
  - pip:  # addalib itself, with Snakemake, which conda-forge lacks, captum and the test tools
      - --editable .[dev]
