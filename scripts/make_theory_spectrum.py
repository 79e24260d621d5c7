"""Write gailc/data/planck2018_tt.txt: CAMB's lensed TT spectrum at the Planck 2018 best fit.

pip install camb
python scripts/make_theory_spectrum.py
"""

from pathlib import Path

import camb
import numpy as np

LMAX = 1024
TARGET = Path(__file__).parents[1] / "gailc" / "data" / "planck2018_tt.txt"


def main() -> None:
    parameters = camb.set_params(  # TT,TE,EE+lowE+lensing
        ombh2=0.0223828,
        omch2=0.1201075,
        H0=67.32117,
        tau=0.05430842,
        As=2.100549e-9,
        ns=0.9660499,
        mnu=0.06,
        nnu=3.046,
        YHe=0.2454006,
        TCMB=2.7255,
        lmax=2500,
        lens_potential_accuracy=1,
        lSampleBoost=50,  # every multipole is computed, none interpolated
    )
    dl = camb.get_results(parameters).get_total_cls(LMAX, CMB_unit="muK")[2:, 0]
    header = (
        f"Planck 2018 best-fit TT spectrum, CAMB {camb.__version__}, "
        "by scripts/make_theory_spectrum.py\nl  D_l (uK^2)"
    )
    np.savetxt(TARGET, np.column_stack([np.arange(2, LMAX + 1), dl]), fmt="%d %.7g", header=header)


if __name__ == "__main__":
    main()
