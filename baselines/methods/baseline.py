from baselines.loop import Loop


class Baseline(Loop):
    """Weighted retraining alone (Tripp et al., 2020)."""
