//! How a client proves that it is outside every sandbox.
//!
//! A sandbox may reach the socket, and its supervisor may connect for it, so a peer's ids prove
//! nothing. But Landlock lets no confined process look at the descriptors of one outside. So the run
//! keeps a token in a memory file, and the client fetches it through `/proc`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use firn_grant::internal::recording::Identity;
use rustix::fs::{MemfdFlags, Mode, OFlags, SealFlags};
use rustix::rand::{GetRandomFlags, getrandom};
use subtle::ConstantTimeEq;

use super::Process;
use super::socket::path_through;

pub(super) const TOKEN_LENGTH: usize = 32;
pub(super) type Token = [u8; TOKEN_LENGTH];

const FROZEN: SealFlags = (SealFlags::WRITE.union(SealFlags::SEAL))
    .union(SealFlags::GROW)
    .union(SealFlags::SHRINK);

/// The run's side.
pub(super) struct Challenge {
    file: File,
    token: Token,
}

impl Challenge {
    pub(super) fn new(socket: Identity) -> io::Result<Self> {
        let mut token = [0; TOKEN_LENGTH];
        if getrandom(&mut token, GetRandomFlags::empty())? != TOKEN_LENGTH {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        let mut file = File::from(rustix::fs::memfd_create(file_name(socket), flags)?);
        file.write_all(&token)?;
        rustix::fs::fcntl_add_seals(&file, FROZEN)?;
        Ok(Self { file, token })
    }

    pub(super) fn descriptor(&self) -> RawFd {
        self.file.as_raw_fd()
    }

    pub(super) fn is_met_by(&self, offered: &Token) -> bool {
        self.token.ct_eq(offered).into()
    }
}

/// It names the socket, so that a client never gives one run's token to another socket, even to one
/// whose maker's process id has since become that run's.
fn file_name(Identity { device, inode }: Identity) -> String {
    format!("firn-proof-{device}-{inode}")
}

/// The client's side. `descriptor` is a stranger's word, so nothing but a token's file is opened.
pub(super) fn fetch(process: Process, descriptor: RawFd, socket: Identity) -> io::Result<Token> {
    let path = format!("/proc/{}/fd/{descriptor}", process.id());
    let handle = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let pinned = path_through(&handle);
    let false_file = || io::Error::new(io::ErrorKind::InvalidData, "its proof is not firn's");
    let expected = format!("/memfd:{} (deleted)", file_name(socket));
    if fs::read_link(&pinned)? != Path::new(&expected) || !is_memory_file(&handle)? {
        return Err(false_file());
    }
    let mut token = [0; TOKEN_LENGTH];
    let read = File::open(pinned)?.read_exact_at(&mut token, 0);
    read.map(|()| token).map_err(|_| false_file())
}

/// A name can be imitated in another mount namespace. The file system of memory files cannot.
fn is_memory_file(handle: &impl AsFd) -> io::Result<bool> {
    let sample = rustix::fs::memfd_create("sample", MemfdFlags::CLOEXEC)?;
    Ok(rustix::fs::fstat(handle)?.st_dev == rustix::fs::fstat(sample)?.st_dev)
}
