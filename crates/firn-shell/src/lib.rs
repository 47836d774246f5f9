//! The evaluator, builtins and profile loader of the firn shell.
