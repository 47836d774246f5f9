//! The System V objects that a sandbox without namespaces has made on the host.
//!
//! Each has a random key there, which tells it from a later object that gets the same id. They are
//! listed in memory that the keeper shares with its sweeper, so that either can remove them.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use rustix::io::{Errno, Result};
use rustix::rand::{GetRandomFlags, getrandom};

use super::paths::checked;
use super::syscalls::IpcKind;

/// Half of the segments that a host has by default.
pub(super) const MOST_OBJECTS: usize = 2048;

const KINDS: [IpcKind; 3] = [IpcKind::Memory, IpcKind::Semaphores, IpcKind::Messages];
/// The bits of a key that say which of those it is for.
const KIND_BITS: i32 = 3;

#[repr(C)]
struct Ledger {
    used: AtomicUsize,
    /// A key above an id.
    slots: [AtomicU64; MOST_OBJECTS],
}

static LEDGER: OnceLock<&Ledger> = OnceLock::new();

/// For the sweeper, before it forks the keeper.
pub(super) fn open_ledger() -> Result<()> {
    let (access, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_SHARED | libc::MAP_ANONYMOUS,
    );
    // SAFETY: the mapping is new and never removed, and zeros are an empty ledger.
    let ledger = unsafe {
        let start = libc::mmap(
            std::ptr::null_mut(),
            size_of::<Ledger>(),
            access,
            flags,
            -1,
            0,
        );
        checked(start.addr() as i64)?;
        &*start.cast::<Ledger>()
    };
    LEDGER.get_or_init(|| ledger);
    Ok(())
}

/// Removes every object in the ledger, if this process has one.
pub(super) fn remove_all() {
    let Some(ledger) = LEDGER.get() else { return };
    for slot in ledger.slots.iter().take(ledger.used.load(SeqCst)) {
        let entry = slot.load(SeqCst);
        let (key, id) = ((entry >> 32) as i32, entry as i32);
        let kind = KINDS.get((key & KIND_BITS) as usize).filter(|_| key != 0);
        let object = kind.map(|&kind| HostObject { kind, key, id });
        if let Some(object) = object.filter(HostObject::has_its_key) {
            let _ = control(object.kind, object.id, libc::IPC_RMID);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct HostObject {
    pub(super) kind: IpcKind,
    key: i32,
    pub(super) id: i32,
}

impl HostObject {
    /// Makes one, and lists it in a slot of the ledger that holds nothing alive.
    pub(super) fn make(kind: IpcKind, size: u64, flags: i32, slot: usize) -> Result<Self> {
        let ledger = LEDGER.get().ok_or(Errno::NOSYS)?;
        let entry = ledger.slots.get(slot).ok_or(Errno::NOSPC)?;
        let tag = KINDS.iter().position(|it| *it == kind).unwrap_or_default() as i32;
        loop {
            let mut random = [0; 4];
            getrandom(&mut random, GetRandomFlags::empty())?;
            // With its top bit set, it is never the key that stands for none.
            let key = (i32::from_ne_bytes(random) & !KIND_BITS) | tag | i32::MIN;
            let id = match get(kind, key, size, flags | libc::IPC_CREAT | libc::IPC_EXCL) {
                Err(Errno::EXIST) => continue,
                made => made?,
            };
            let [high, low] = [key, id].map(|half| u64::from(half.cast_unsigned()));
            entry.store(high << 32 | low, SeqCst);
            ledger.used.fetch_max(slot + 1, SeqCst);
            return Ok(Self { kind, key, id });
        }
    }

    /// Has the kernel check `size` and `flags` against it. It is `ENOENT` once it is removed.
    pub(super) fn find(&self, size: u64, flags: i32) -> Result<i32> {
        let flags = flags & !(libc::IPC_CREAT | libc::IPC_EXCL);
        let found = get(self.kind, self.key, size, flags)?;
        (found == self.id).then_some(found).ok_or(Errno::NOENT)
    }

    pub(super) fn has_its_key(&self) -> bool {
        self.find(0, 0).is_ok()
    }

    /// A removed segment loses its key, but lasts for as long as it is attached.
    pub(super) fn is_there(&self) -> bool {
        let was_made_here = || {
            let about = control(self.kind, self.id, libc::IPC_STAT);
            about.is_ok_and(|(_, about)| about.creator() == std::process::id().cast_signed())
        };
        self.has_its_key() || (self.kind == IpcKind::Memory && was_made_here())
    }
}

/// What `IPC_STAT` gives. It starts with the key, whatever the kind.
pub(super) struct Description(Vec<u8>);

const CREATOR: usize = std::mem::offset_of!(libc::shmid_ds, shm_cpid);

impl Description {
    fn creator(&self) -> i32 {
        let field = self.0.get(CREATOR..).and_then(<[u8]>::first_chunk);
        field.map_or(0, |bytes| i32::from_ne_bytes(*bytes))
    }

    /// As it would read had the process `creator` made the object under `key`.
    pub(super) fn attributed_to(mut self, kind: IpcKind, creator: i32, key: i32) -> Vec<u8> {
        if !self.0.starts_with(&libc::IPC_PRIVATE.to_ne_bytes()) {
            self.0[..4].copy_from_slice(&key.to_ne_bytes());
        }
        if kind == IpcKind::Memory {
            self.0[CREATOR..][..4].copy_from_slice(&creator.to_ne_bytes());
        }
        self.0
    }
}

fn get(kind: IpcKind, key: i32, size: u64, flags: i32) -> Result<i32> {
    // SAFETY: none of these takes a pointer.
    let id = unsafe {
        match kind {
            IpcKind::Memory => libc::shmget(key, size as usize, flags),
            IpcKind::Semaphores => libc::semget(key, size as i32, flags),
            IpcKind::Messages => libc::msgget(key, flags),
        }
    };
    checked(id).map(|_| id)
}

/// Describes the object in a place of the kernel's table, whoever made it, and gives its id.
pub(super) fn describe_at(
    kind: IpcKind,
    index: i32,
    ignores_mode: bool,
) -> Result<(i32, Description)> {
    control(
        kind,
        index,
        kind.commands_by_index()[usize::from(ignores_mode)],
    )
}

pub(super) fn describe(object: &HostObject) -> Result<Description> {
    control(object.kind, object.id, libc::IPC_STAT).map(|(_, about)| about)
}

/// The size of `semid_ds`, which the libc crate lacks for musl. x86-64 pads its two times.
const SEMAPHORES_DESCRIPTION: usize = if cfg!(target_arch = "x86_64") {
    104
} else {
    88
};

/// `command` removes or describes.
fn control(kind: IpcKind, id: i32, command: i32) -> Result<(i32, Description)> {
    let length = match kind {
        IpcKind::Memory => size_of::<libc::shmid_ds>(),
        IpcKind::Semaphores => SEMAPHORES_DESCRIPTION,
        IpcKind::Messages => size_of::<libc::msqid_ds>(),
    };
    let mut about = vec![0_u8; length];
    let buffer = about.as_mut_ptr();
    // SAFETY: such a command writes at most one description of this kind.
    let value = checked(unsafe {
        match kind {
            IpcKind::Memory => libc::syscall(libc::SYS_shmctl, id, command, buffer),
            IpcKind::Semaphores => libc::syscall(libc::SYS_semctl, id, 0, command, buffer),
            IpcKind::Messages => libc::syscall(libc::SYS_msgctl, id, command, buffer),
        }
    })?;
    Ok((value as i32, Description(about)))
}
