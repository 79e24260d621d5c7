# A gailc recipe: gailc clean SKY --recipe THIS_FILE, or gailc.load_recipe(THIS_FILE).
cost: reduced_variance
solver: {name: analytic}
seed: 0
mask: recipe.fits[MASK]
regions: null
bins: null
needlets: auto
deproject: null
restraint: auto
sky:
  fields: [T]
  nside: 4
  beam_deg: 36.0
  lmax: 8
