"""What the output files hold. Each takes one result, or one for each of T, E and B."""

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple

import healpy as hp
import numpy as np
from astropy.io import fits

from ..errors import InputError, log
from ..ilc.layout import Bin
from ..ilc.recipe import Result
from ..io.files import Rows
from ..io.healpix import map_table
from ..sim.uncertainty import Uncertainty
from ..sky.masked import MaskedSpectrum
from ..sky.theory import dl_per_cl

UNIT = "uK_CMB"
COLUMNS = {"T": "TEMPERATURE", "E": "E_MODE", "B": "B_MODE"}


Results = Mapping[str, Result]  # by field, in the order T, E, B


def clean_maps(results: Results) -> list[fits.BinTableHDU]:
    """The Stokes maps, then the scalar maps of E and B. Each field's header has its cleaning."""
    qu = None
    if "E" in results and "B" in results:
        qu = results["E"].sky.resolution.to_qu(results["E"].modes, results["B"].modes)
    tables = _map_tables(results, {field: result.map for field, result in results.items()}, qu)
    for field, result in results.items():
        _describe_cleaning(tables[field].header, result)
    return list(tables.values())


def error_maps(results: Results, errors: Mapping[str, Uncertainty]) -> list[fits.BinTableHDU]:
    """Each pixel's rms error, laid out like `clean_maps`."""
    qu = None
    if "E" in errors and "B" in errors:
        to_qu = results["E"].sky.resolution.to_qu
        twins = list(zip(errors["E"].residual_modes, errors["B"].residual_modes, strict=False))
        qu = np.sqrt(sum(to_qu(e, b) ** 2 for e, b in twins) / len(twins))
    tables = _map_tables(results, {field: one.map for field, one in errors.items()}, qu)
    for field, one in errors.items():
        set_text(tables[field].header, "TWINS", one.label)
        tables[field].header["SPECTRUM"] = (_sky_part(one.mask), "in debiased_spectrum.csv")
    return list(tables.values())


def _map_tables(
    results: Results, maps: Mapping[str, np.ndarray], qu: np.ndarray | None
) -> dict[str, fits.BinTableHDU]:
    """A table for each field. Q and U join T's, or have one of their own."""
    columns = {field: {COLUMNS[field]: one_map} for field, one_map in maps.items()}
    if qu is not None:
        stokes = "T" if "T" in maps else "QU"
        columns = {stokes: {}} | columns
        q, u = results["B"].sky.blanked(qu)
        columns[stokes] |= {"Q_POLARISATION": q, "U_POLARISATION": u}
    tables = {}
    for name, content in columns.items():
        tables[name] = map_table(content, UNIT, "STOKES" if "Q_POLARISATION" in content else name)
        sky = results.get(name, next(iter(results.values()))).sky
        header = tables[name].header
        if "Q_POLARISATION" in content:
            header["POLCCONV"] = "COSMO"
        header["FWHM"] = (sky.resolution.beam_deg, "[deg] Gaussian beam")
        header["PIXWIN"] = (True, "the map carries its pixel window")
        header.update(LMIN=2, LMAX=sky.resolution.lmax)
        set_text(header, "SKY", sky.label)
        if sky.footprint is not None:
            header.update(
                FSKY=(sky.footprint.mean(), "share of the sky observed"), BAD_DATA=hp.UNSEEN
            )
    return tables


def _describe_cleaning(header: fits.Header, result: Result) -> None:
    set_text(header, "COST", result.cost_name)
    header.update(COSTVAL=result.cost, SOLVER=result.solver, SEED=result.seed)
    header["CONVERGE"] = (result.converged, "the solver met its stopping rule")
    set_text(header, "STOPPED", result.stop_reason)
    response = None if np.isnan(result.cmb_response) else result.cmb_response
    header["RESPONSE"] = (response, "share of the CMB that is kept, if measured")
    header["RESTRAIN"] = (result.restraint, "epsilon against calibration errors")
    header["SIGMA2"] = (result.reduced_variance, "reduced variance of the whole map")
    header["SPECTRUM"] = (_sky_part(result.layout.mask), "in spectrum.csv")
    # The errors depend on the noise. With this, they are not kept beside a map whose noise changed.
    noise = hashlib.sha256(np.asarray(result.sky.noise_cl, float).tobytes())
    header["NOISESUM"] = (noise.hexdigest()[:16], "checksum of the bands' noise spectra")
    if result.p_mut is not None:
        header["PMUT"] = (result.p_mut, "mutation probability per gene")
    _describe_bands(header, result)
    if not result.domain.has_needlets:
        for number, weight in enumerate(np.ravel(result.weights), 1):
            header[f"W{number}"] = (weight, f"this field's row {number} of weights.csv")


def _sky_part(mask: object) -> str:
    return "full sky" if mask is None else "masked"


def _describe_bands(header: fits.Header, result: Result) -> None:
    for number, (name, freq) in enumerate(_bands(result), 1):
        set_text(header, f"BAND{number}", name)
        if freq is not None:
            header[f"FREQ{number}"] = (freq, "[GHz]")


def _bands(result: Result) -> list[tuple[str, float | None]]:
    """Names and frequencies. A template may have no frequency."""
    freqs = [None if np.isnan(freq) else freq for freq in result.sky.freqs_ghz.tolist()]
    return list(zip(result.sky.names, freqs, strict=True))


def set_text(header: fits.Header, key: str, text: str) -> None:
    """A header holds printable ASCII alone, and may take quotes, & and end spaces for syntax."""
    escaped = text.encode("unicode_escape").decode()
    if fits.Card.fromstring(fits.Card(key, escaped).image).value != escaped:
        escaped = re.sub(r"['&]| $", lambda found: rf"\x{ord(found[0]):x}", escaped)
    header[key] = escaped


def alm_tables(results: Results) -> list[fits.BinTableHDU]:
    """HEALPix's a_ℓm format, which `healpy.read_alm` reads: an extension for each field."""
    tables = []
    for field, result in results.items():
        lmax = result.sky.resolution.lmax
        ell, m = hp.Alm.getlm(lmax)
        columns = [
            fits.Column("index", "J", "l*l+l+m+1", array=ell**2 + ell + m + 1),
            fits.Column("real", "D", UNIT, array=result.alm.real),
            fits.Column("imag", "D", UNIT, array=result.alm.imag),
        ]
        tables.append(fits.BinTableHDU.from_columns(columns, name=field))
        tables[-1].header.update({"MAX-LPOL": lmax, "MAX-MPOL": lmax, "COORDSYS": "G"})
        set_text(tables[-1].header, "SKY", result.sky.label)
    return tables


def tensor_rows(errors: Uncertainty) -> Rows:
    r, sigma = errors.fit_r()
    return [{"r": r, "r_error": sigma, "spectrum": _sky_part(errors.mask)}]


def covariance_images(errors: Mapping[str, Uncertainty]) -> list[fits.ImageHDU]:
    """The covariance of each debiased spectrum."""
    header = fits.Header({"BUNIT": "uK^4"})
    return [fits.ImageHDU(one.cl_covariance, header, field) for field, one in errors.items()]


def weight_maps(results: Results) -> list[fits.BinTableHDU | fits.ImageHDU]:
    """For each field, a table for each needlet scale with a column for each band; then its transfer."""
    tables = []
    for field, result in results.items():
        if not result.domain.has_needlets:
            continue
        for scale, (span, weights) in enumerate(zip(_scales(result), result.weights, strict=True)):
            columns = {f"W{band}": row for band, row in enumerate(weights, 1)}
            tables.append(map_table(columns, None, f"{field}_SCALE{scale}"))
            header = tables[-1].header
            header["LMIN"], header["LMAX"] = span
            _describe_bands(header, result)
        tables.append(fits.ImageHDU(result.transfer, name=f"{field}_TRANSFER"))
    return tables


def _scales(result: Result) -> list[Bin]:
    """Each needlet scale's range of ℓ. Its regions share one set of weight maps."""
    return [cell.bin for cell in result.cells if not cell.region]


def weight_rows(result: Result) -> Rows:
    """One row a weight, with its bin and region where those are used. A needlet's is its mean."""
    if result.domain.has_needlets:
        column, sets = "mean_weight", np.array([maps.mean(axis=1) for maps in result.weights])
        places: list[tuple[Bin, int | None]] = [(span, None) for span in _scales(result)]
    else:
        column, sets = "weight", result.weights.reshape(-1, len(result.sky.names))
        places = [(cell.bin, cell.region) for cell in result.cells]
    rows = []
    for ((first, last), region), weights in zip(places, sets.tolist(), strict=True):
        where: dict[str, object] = {}
        if result.recipe.bins or result.domain.has_needlets:
            where |= {"first_ell": first, "last_ell": last}
        if region is not None:
            where["region"] = region
        for (name, freq), weight in zip(_bands(result), weights, strict=True):
            rows.append({"band": name, "freq_ghz": freq, **where, column: weight})
    return rows


class Spectrum(NamedTuple):
    """C_ℓ from ℓ = 0."""

    cl: np.ndarray
    error: np.ndarray | None = None
    groups: np.ndarray | None = None  # the first ℓ of each, where a harsh mask joins multipoles

    @classmethod
    def of(cls, result: Result) -> "Spectrum":
        """Off the recipe's mask and decoupled, or else the full sky's."""
        if result.layout.mask is None:
            return cls(result.cl)
        try:
            masked = MaskedSpectrum(result.recipe.mask, result.sky)
        except InputError as error:  # the map and its weights are still worth saving
            log.warning("spectrum.csv holds no numbers. %s", error)
            return cls(np.full_like(result.cl, np.nan))
        is_grouped = len(masked.bins) < result.sky.resolution.lmax - 1
        return cls(masked.cl(result.modes), groups=masked.bins if is_grouped else None)

    def rows(self) -> Rows:
        ell, to_dl = np.arange(len(self.cl)), dl_per_cl(len(self.cl) - 1)
        columns = {"ell": ell, "cl_uk2": self.cl, "dl_uk2": self.cl * to_dl}
        if self.error is not None:
            columns |= {"cl_error_uk2": self.error, "dl_error_uk2": self.error * to_dl}
        if self.groups is not None:
            columns["group"] = np.digitize(ell, self.groups)
        return [{name: values[i].item() for name, values in columns.items()} for i in ell]
