# conda env create -f environment.yml && conda activate gailc
name: gailc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - astropy-base>=6.1
  - ducc0>=0.41
  - filelock>=3.24
  - healpy>=1.17.1
  - lazy-loader>=0.4
  - matplotlib-base>=3.9
  - numba>=0.61.2
  - numpy>=2.2
  - platformdirs>=4
  - pydantic>=2.7
  - pyyaml>=6
  - requests>=2.32.2
  - scipy>=1.13
  - threadpoolctl>=3.5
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
