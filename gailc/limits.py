"""Sizes past which gailc refuses at once. The GA's own are in `ga.engine`."""

MAX_BANDS = 64
MAX_NSIDE = 256  # of the analysis
MAX_FILE_NSIDE = 8192
MAX_REGIONS = 64
MAX_SKIES = 100_000
MAX_SEED = 2**63 - 1
