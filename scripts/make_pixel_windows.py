"""Write gailc/data/pixel_windows.csv from the HEALPix tables in Debian's healpy-data package.

apt-get install healpy-data
python scripts/make_pixel_windows.py /usr/share/healpy/data
"""

import sys
from pathlib import Path

from astropy.io import fits

LMAX = 1024
TARGET = Path(__file__).parents[1] / "gailc" / "data" / "pixel_windows.csv"


def main(folder: Path) -> None:
    lines = [
        "# HEALPix temperature pixel windows (Gorski et al. 2005), by scripts/make_pixel_windows.py",
        f"# Each row: Nside, then P_l for l = 0 to min(4 Nside, {LMAX})",
    ]
    for nside in (2**order for order in range(1, 14)):
        window = fits.getdata(folder / f"pixel_window_n{nside:04d}.fits", 1).field(0).ravel()
        lines.append(",".join([str(nside), *(f"{value:.9g}" for value in window[: LMAX + 1])]))
    TARGET.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
