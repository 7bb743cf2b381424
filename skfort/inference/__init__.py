"""Compiled dynamic programs and their optimiser: arrays in, arrays out."""
