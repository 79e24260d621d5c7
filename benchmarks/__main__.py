"""`python -m benchmarks [SECTION …]` measures, and rewrites the tables in docs/."""

import argparse
import os
from importlib import import_module

SECTIONS = ("throughput", "study", "convergence", "analytic", "interfaces", "archive", "accuracy")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
chosen = parser.parse_args().sections or SECTIONS
if set(chosen) - set(SECTIONS):
    parser.error(f"the sections are {', '.join(SECTIONS)}")

# Every contender gets one core's worth of BLAS and OpenMP. This must precede NumPy's import.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
for section in chosen:
    print(f"== {section}", flush=True)
    import_module(f"benchmarks.{section}").main()
