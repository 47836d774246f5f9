//! Runs a program under a firn grant, held by the kernel.
