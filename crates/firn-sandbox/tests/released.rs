//! The library examples of each release, compiled and run as they were.

#![allow(
    clippy::unwrap_used,
    reason = "the examples stay as they were released"
)]

mod v0_1_0 {
    mod grant {
        include!("../../../releases/0.1.0/library/firn-grant.rs");

        #[test]
        fn the_example_runs() {
            main().unwrap();
        }
    }

    mod sandbox {
        include!("../../../releases/0.1.0/library/firn-sandbox.rs");

        #[test]
        fn the_example_runs() {
            main().unwrap();
        }
    }
}
