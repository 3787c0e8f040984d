"""The data model: tracks, steps, diffusion types and results."""
