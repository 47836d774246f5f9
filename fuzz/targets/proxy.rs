//! What a client or a server sends to the proxy. Nothing is connected.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| firn_proxy::fuzz::examine(bytes));
