"""The compiled twin of `gailc.algorithm`, for the paper's own operators. Start at `loop`.

None of it is needed to follow the algorithm.
"""
