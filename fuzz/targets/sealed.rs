//! What a program and a sealed host send each other. Nothing is connected.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| firn_proxy::fuzz::examine_sealed(bytes));
