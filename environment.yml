# conda env create -f environment.yml && conda activate addalib
name: addalib
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pytorch  # conda picks the CUDA build on a machine that has a GPU
  - torchvision
  - beautifulsoup4
  - filelock
  - ipykernel
  - ipywidgets
  - jupyterlab
  - latex2mathml
  - matplotlib-base
  - nbconvert-core
  - numba
  - pandas
  - papermill
  - pillow
  - pooch
  - pydantic
  - rich
  - safetensors
  - scikit-learn
  - seaborn-base
  - timm
  - tqdm
  - typer
  - pip
  - pip:  # addalib itself, with Snakemake, which conda-forge lacks, captum and the test tools
      - --editable .[dev]
      - torchvision>=0.29  # if conda's torch is too old, pip must replace the two together
