//! Apple's sandbox library. It has no header for these; Chromium and WebKit declare them alike.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{self, NonNull};
use std::sync::{Mutex, PoisonError};

use rustix::process::Pid;

use crate::seatbelt::Profile;

const FILTER_NONE: c_int = 0;
const FILTER_PATH: c_int = 1;

#[link(name = "sandbox")]
unsafe extern "C" {
    static SANDBOX_CHECK_NO_REPORT: c_int;
    fn sandbox_create_params() -> *mut c_void;
    fn sandbox_set_param(params: *mut c_void, name: *const c_char, value: *const c_char) -> c_int;
    fn sandbox_free_params(params: *mut c_void);
    fn sandbox_compile_string(
        text: *const c_char,
        params: *mut c_void,
        error: *mut *mut c_char,
    ) -> *mut c_void;
    fn sandbox_apply(profile: *mut c_void) -> c_int;
    fn sandbox_free_profile(profile: *mut c_void);
    fn sandbox_free_error(error: *mut c_char);
    fn sandbox_check(pid: libc::pid_t, operation: *const c_char, filter: c_int, ...) -> c_int;
}

/// A profile as the kernel takes it.
pub(super) struct Compiled(NonNull<c_void>);

// SAFETY: it is a block of bytes that nothing changes once it is compiled.
unsafe impl Send for Compiled {}
// SAFETY: as above.
unsafe impl Sync for Compiled {}

impl Compiled {
    pub(super) fn new(profile: &Profile) -> io::Result<Self> {
        /// Nothing says that the compiler can run on two threads at once.
        static COMPILER: Mutex<()> = Mutex::new(());

        let text = CString::new(&*profile.text)?;
        let mut pairs = Vec::new();
        for (name, value) in &profile.parameters {
            pairs.push((CString::new(&**name)?, CString::new(value.as_bytes())?));
        }
        let _turn = COMPILER.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the strings outlive the parameters, which are checked for null and freed once.
        // The library sets `error` only to a string that it allocated.
        unsafe {
            let params = NonNull::new(sandbox_create_params())
                .ok_or(io::ErrorKind::OutOfMemory)?
                .as_ptr();
            let (mut compiled, mut error) = (ptr::null_mut(), ptr::null_mut());
            if pairs
                .iter()
                .all(|(name, value)| sandbox_set_param(params, name.as_ptr(), value.as_ptr()) == 0)
            {
                compiled = sandbox_compile_string(text.as_ptr(), params, &mut error);
            }
            sandbox_free_params(params);
            NonNull::new(compiled)
                .map(Self)
                .ok_or_else(|| take_error(error))
        }
    }

    /// Confines this process and all that it starts, for good.
    pub(super) fn apply(&self) -> io::Result<()> {
        // SAFETY: the pointer is to a compiled profile, which `self` keeps alive.
        match unsafe { sandbox_apply(self.0.as_ptr()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        // SAFETY: the library allocated it, and nothing else frees it.
        unsafe { sandbox_free_profile(self.0.as_ptr()) };
    }
}

/// # Safety
/// `error` is null, or a message of the library's that is not used again.
unsafe fn take_error(error: *mut c_char) -> io::Error {
    if error.is_null() {
        return io::ErrorKind::OutOfMemory.into();
    }
    // SAFETY: the caller vouches for the string, which is copied before it is freed.
    unsafe {
        let message = CStr::from_ptr(error).to_string_lossy().into_owned();
        sandbox_free_error(error);
        io::Error::other(message)
    }
}

/// Whether this process is in a sandbox already, firn's or another's.
pub fn is_sandboxed() -> bool {
    let own = rustix::process::getpid().as_raw_pid();
    // SAFETY: a null operation asks just that, and the empty filter takes no argument.
    unsafe { sandbox_check(own, ptr::null(), FILTER_NONE) == 1 }
}

/// Whether a process's sandbox lets it read `path`. `None` if the kernel does not say.
pub(super) fn may_read(pid: Pid, path: &CStr) -> Option<bool> {
    // SAFETY: the path filter takes one string as its variadic argument.
    let verdict = unsafe {
        let filter = FILTER_PATH | SANDBOX_CHECK_NO_REPORT;
        sandbox_check(
            pid.as_raw_pid(),
            c"file-read-data".as_ptr(),
            filter,
            path.as_ptr(),
        )
    };
    matches!(verdict, 0 | 1).then_some(verdict == 0)
}
