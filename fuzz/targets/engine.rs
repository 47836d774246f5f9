//! What a client or an engine sends. Plans are frozen and scripts checked, but nothing runs.

#![no_main]

use firn_fuzz::{assert_harmless, tree};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for message in firn_engine::fuzz::examine(bytes, &tree::ctx()) {
        assert_harmless(&message);
    }
});
