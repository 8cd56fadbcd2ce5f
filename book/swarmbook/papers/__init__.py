"""The two papers: their settings, printed tables and claims, and the verdicts on them."""
