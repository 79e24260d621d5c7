# Eight real bands, and the paper's whole Monte Carlo study. Downloads about 22 MB.
name: lite
sky: lite
foregrounds: pysm
skies: 200
