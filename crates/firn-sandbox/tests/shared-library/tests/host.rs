//! A host that has none of firn in its executable.

#![cfg(all(target_os = "linux", not(target_feature = "crt-static")))]
#![allow(unsafe_code, reason = "it loads a library")]

use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::{env, fs};

const REFUSED_THE_SECOND: i32 = 42;
const NOT_LAUNCHED: i32 = 125;

#[test]
fn a_plug_in_confines_a_command_until_its_file_is_replaced() {
    let built = env::current_exe()
        .unwrap()
        .with_file_name("libfirn_test_plugin.so");
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    // `LD_PRELOAD` splits at both of these.
    let file = directory.path().join("a plug:in.so");
    fs::copy(&built, &file).unwrap();
    let name = CString::new(file.as_os_str().as_bytes()).unwrap();
    // SAFETY: both names end in null, and the plug-in's function has this type.
    let read_two_files = unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null());
        let function = libc::dlsym(library, c"read_two_files".as_ptr());
        assert!(!function.is_null());
        std::mem::transmute::<*mut c_void, extern "C" fn(bool) -> i32>(function)
    };
    assert!(fs::read("Cargo.toml").is_ok());
    for supervised in [false, true] {
        assert_eq!(read_two_files(supervised), REFUSED_THE_SECOND);
    }

    fs::remove_file(&file).unwrap();
    fs::copy(&built, &file).unwrap();
    assert_eq!(read_two_files(false), NOT_LAUNCHED);
}
