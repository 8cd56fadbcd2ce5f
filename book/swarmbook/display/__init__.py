"""How a notebook shows things: the figure style, tables, prose and controls."""
