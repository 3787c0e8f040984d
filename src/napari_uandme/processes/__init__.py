"""The classifier of the 2020 AnDi Challenge: which anomalous process does a track resemble?"""
