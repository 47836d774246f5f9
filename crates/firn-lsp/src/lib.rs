//! The language server of firn's shell.
