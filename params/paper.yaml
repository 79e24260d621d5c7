# The paper's twelve official maps. Downloads about 15 GB: run `gailc fetch paper` first.
name: paper
sky: paper
foregrounds: pysm
skies: 200
