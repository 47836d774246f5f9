//! What a program says to its agent and to git's helper, and the user's files of keys and certificates.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| firn_credentials::fuzz::examine(bytes));
