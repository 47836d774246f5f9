//! Composes firn's policies and serves them to programs, agents and remote hosts.
