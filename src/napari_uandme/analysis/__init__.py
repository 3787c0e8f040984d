"""The pipeline from tracks to a result, and the user's tables."""
