# Twelve simulated bands. Needs no files and no network. docs/presets.md lists every parameter.
name: mock
sky: mock
foregrounds: galaxy
skies: 24
