# Eight real bands, and the paper's whole Monte Carlo study. Downloads about 21 MB.
name: lite
sky: lite
foregrounds: pysm
skies: 200
