//! A FUSE file system that ignores case. The kernel does not know that, as with a folder that is
//! shared from Windows or macOS, so it keeps each spelling of a name apart.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;

use rustix::mount::MountFlags;
use rustix::process::geteuid;

use super::calls::{ENOENT, ENOSYS, O_RDWR, S_IFDIR, S_IFREG, group, open};

const LOOKUP: u32 = 1;
const FORGET: u32 = 2;
const GETATTR: u32 = 3;
const SETATTR: u32 = 4;
const READ: u32 = 15;
const STATFS: u32 = 17;
const INIT: u32 = 26;
const READDIR: u32 = 28;
const INTERRUPT: u32 = 36;
const BATCH_FORGET: u32 = 42;

const REQUEST_HEADER: usize = 40;
const REPLY_HEADER: usize = 16;
const ROOT: u64 = 1;
const FIRST_FILE: u64 = 2;

/// Only after [`super::host::enter_namespaces`]. Each file holds its own name, and accepts any change
/// of mode without keeping it.
pub(crate) fn mount(path: &str, names: &'static [&str]) {
    let device = open("/dev/fuse", O_RDWR).unwrap();
    let (number, user, group) = (device.as_raw_fd(), geteuid().as_raw(), group());
    let options = format!("fd={number},rootmode=40000,user_id={user},group_id={group}");
    let options = CString::new(options).unwrap();
    rustix::mount::mount("folding", path, "fuse", MountFlags::empty(), &*options).unwrap();
    std::thread::spawn(move || serve(device, names));
}

fn serve(mut device: File, names: &[&str]) {
    let mut request = vec![0; 1 << 16];
    while device.read(&mut request).is_ok() {
        let word = |at: usize| u64::from_le_bytes(*request[at..].first_chunk().unwrap());
        let (operation, id, node) = ((word(0) >> 32) as u32, word(8), word(16));
        let answer = match operation {
            FORGET | BATCH_FORGET | INTERRUPT => continue,
            // Version 7.22, whose answer is the shortest.
            INIT => Ok(bytes(&[pair(7, 22), 0, pair(0, 4096)])),
            LOOKUP => {
                let asked = CStr::from_bytes_until_nul(&request[REQUEST_HEADER..]).unwrap();
                let is_it = |name: &&str| name.as_bytes().eq_ignore_ascii_case(asked.to_bytes());
                let found = names.iter().position(is_it).ok_or(ENOENT);
                let found = found.map(|index| FIRST_FILE + index as u64);
                found.map(|node| [bytes(&[node, 0, 0, 0, 0]), attributes(node, names)].concat())
            }
            GETATTR | SETATTR => Ok([bytes(&[0, 0]), attributes(node, names)].concat()),
            READ => {
                let offset = word(REQUEST_HEADER + 8) as usize;
                Ok(contents(node, names).get(offset..).unwrap_or("").into())
            }
            // Only the first name is listed.
            READDIR if word(REQUEST_HEADER + 8) > 0 => Ok(Vec::new()),
            READDIR => {
                let mut entry = bytes(&[FIRST_FILE, 1, pair(names[0].len() as u32, 0)]);
                entry.extend(names[0].as_bytes());
                entry.resize(entry.len().next_multiple_of(8), 0);
                Ok(entry)
            }
            STATFS => Ok(bytes(&[0; 10])),
            _ => Err(ENOSYS),
        };
        let (errno, body) = answer.map_or_else(|errno| (errno, Vec::new()), |body| (0, body));
        let length = (REPLY_HEADER + body.len()) as u32;
        let header = bytes(&[pair(length, (-errno).cast_unsigned()), id]);
        // It fails if the request was interrupted.
        let _ = device.write_all(&[header, body].concat());
    }
}

fn contents<'a>(node: u64, names: &[&'a str]) -> &'a str {
    let index = node.checked_sub(FIRST_FILE);
    index.map_or("", |index| names[index as usize])
}

/// A `fuse_attr`.
fn attributes(node: u64, names: &[&str]) -> Vec<u8> {
    let mode = if node == ROOT {
        S_IFDIR | 0o755
    } else {
        S_IFREG | 0o644
    };
    let (size, user) = (contents(node, names).len() as u64, geteuid().as_raw());
    let rest = [pair(0, mode), pair(1, user), pair(group(), 0), 0];
    [bytes(&[node, size, 0, 0, 0, 0, 0]), bytes(&rest)].concat()
}

fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
