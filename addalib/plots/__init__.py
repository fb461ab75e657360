"""Plots take arrays or data frames and return a Figure. None of them runs a model."""
