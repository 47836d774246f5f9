//! `firn lsp`, spoken to over its pipes. `editors/tests` has the real editors.

mod client;
mod diagnostics;
mod navigation;
mod protocol;
