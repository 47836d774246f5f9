"""The code of scripts/corpus. docs/corpus.md describes the method."""


class CorpusError(Exception):
    """A measurement cannot be made. The message gives the cause and the remedy."""
