"""The figures and ablations of the foundation and mechanism chapters."""
