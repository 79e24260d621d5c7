"""The paper's numbers, the experiments that test them, and the verdicts."""
