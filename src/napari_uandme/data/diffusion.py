"""The ways in which a particle can move, and the mechanisms that make it change."""

DIFFUSION_TYPES = ("immobile", "confined", "free", "directed")
UNDETERMINED = "undetermined"
# The diffusion types by number, with directed split by its cause: alpha, or a steady velocity.
IMMOBILE, CONFINED, FREE, DIRECTED, MOTOR = range(5)
DIRECTED_ALPHA = 1.9
MECHANISMS = ("single_state", "multi_state", "dimerisation", "confinement", "traps")
