# conda env create -f environment.yml && conda activate gailc
name: gailc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - astropy-base>=6.1
  - healpy>=1.17
  - matplotlib-base>=3.9
  - numba>=0.61
  - numpy>=2.2
  - platformdirs>=4
  - pooch>=1.8
  - pydantic>=2.7
  - pyyaml>=6
  - scipy>=1.13
  - tqdm>=4.66
  - ipykernel
  - jupyterlab
  - jupytext
  - papermill
  - distributed
  - make
  - pip
  - pip:
      - -e .[dev]
