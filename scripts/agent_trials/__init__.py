"""Drives the real coding agents under `firn agent`, against mocks of their providers."""
