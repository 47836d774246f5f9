//! The files that this process's code was loaded from.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The program or a shared library.
pub(super) struct Object {
    /// As the loader was given it, so it may be relative to an earlier working directory.
    name: PathBuf,
    segments: Vec<Range<usize>>,
    pub(super) needs_loader: bool,
}

impl Object {
    /// In the order of loading, so the program is first.
    pub(super) fn all() -> Vec<Self> {
        let mut objects = Vec::<Self>::new();
        // SAFETY: the callback takes the pointer for the list that it is.
        unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut objects).cast()) };
        let from_kernel = kernel_said(libc::AT_SYSINFO_EHDR);
        objects.retain(|object| !object.holds(from_kernel));
        objects
    }

    pub(super) fn holds(&self, address: usize) -> bool {
        let mut segments = self.segments.iter();
        segments.any(|segment| segment.contains(&address))
    }

    pub(super) fn directory(&self) -> Option<PathBuf> {
        let mut path = match self.name.is_absolute() {
            true => self.name.clone(),
            false => self.file().ok()?,
        };
        path.pop().then_some(path)
    }

    /// Where the very file is now. The kernel marks the path of one that was replaced, so that it
    /// does not lead to the successor.
    pub(super) fn file(&self) -> io::Result<PathBuf> {
        let maps = std::fs::read("/proc/self/maps")?;
        let path = maps.split(|byte| *byte == b'\n').find_map(|line| {
            let end = line.split(|byte| b"- ".contains(byte)).nth(1)?;
            let end = usize::from_str_radix(str::from_utf8(end).ok()?, 16).ok()?;
            (self.segments.first()?.start < end).then_some(line)
        });
        let path = path.and_then(|line| line.get(line.iter().position(|byte| *byte == b'/')?..));
        Ok(OsStr::from_bytes(path.ok_or(io::ErrorKind::NotFound)?).into())
    }
}

/// An entry of the auxiliary vector, or zero.
pub(super) fn kernel_said(entry: libc::c_ulong) -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::getauxval(entry) as usize }
}

unsafe extern "C" fn collect(info: *mut libc::dl_phdr_info, _: usize, list: *mut c_void) -> c_int {
    // SAFETY: the loader passes a valid record, with a name or null and as many headers as it
    // says. `all` passes its list.
    let (info, name, headers, list) = unsafe {
        let info = &*info;
        let name = (!info.dlpi_name.is_null()).then(|| CStr::from_ptr(info.dlpi_name));
        let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        (info, name, headers, &mut *list.cast::<Vec<Object>>())
    };
    let of_type = |wanted| headers.iter().filter(move |header| header.p_type == wanted);
    let segments = of_type(libc::PT_LOAD).map(|header| {
        let start = info.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
        start..start + header.p_memsz as usize
    });
    list.push(Object {
        name: OsStr::from_bytes(name.unwrap_or_default().to_bytes()).into(),
        segments: segments.collect(),
        needs_loader: of_type(libc::PT_INTERP).next().is_some(),
    });
    0
}
