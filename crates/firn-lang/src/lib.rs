//! The parser and type checker of the firn shell.
