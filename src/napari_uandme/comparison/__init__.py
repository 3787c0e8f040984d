"""Cells and regions side by side, and the differences between conditions."""
