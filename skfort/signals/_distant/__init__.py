"""Distant supervision: partial labels from mark-up, word lists and linked pages."""
