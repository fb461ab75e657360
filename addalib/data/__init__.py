"""Domains: where their files come from, how they are read, and the cache of their arrays."""
