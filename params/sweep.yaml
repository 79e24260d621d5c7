# The grid of a plain `make sweep`. It may also set sky, seed, popsize and generations.
p_mut: [0, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.0625]
