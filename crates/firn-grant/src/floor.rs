//! The floor: what stays usable under any `fs` table, because no program starts without it.

use std::path::{Path, PathBuf};
use std::process;
use std::sync::LazyLock;

use crate::path::{Allowance, Link, Region, Resolver, beneath};
use crate::request::Access;

#[cfg(all(unix, not(target_os = "macos")))]
#[rustfmt::skip]
const FILES: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/libexec",
    // The loader, and the links that lead from /usr/bin to programs.
    "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/ld.so.preload",
    "/etc/ld-musl-x86_64.path", "/etc/ld-musl-aarch64.path", "/etc/alternatives",
    "/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage",
    // Name look-up.
    "/etc/nsswitch.conf", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/host.conf",
    "/etc/resolv.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols",
    // Time zones, and the names of locales.
    "/etc/localtime", "/etc/timezone", "/etc/locale.alias",
    // TLS: certificates and settings, but not the keys kept beside them.
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/ssl/openssl.cnf",
    "/etc/ca-certificates", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
    "/etc/pki/tls/openssl.cnf", "/etc/pki/ca-trust", "/etc/crypto-policies", "/etc/gnutls",
];

#[cfg(target_os = "macos")]
#[rustfmt::skip]
const FILES: &[&str] = &[
    "/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/var/db/dyld", "/var/select",
    // The developer tools in /usr/bin refuse to start unless this says that Xcode's licence is accepted.
    "/Library/Preferences/com.apple.dt.Xcode.plist",
    "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/resolv.conf", "/etc/services",
    "/etc/protocols", "/etc/localtime", "/var/db/timezone",
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf",
];

#[cfg(not(unix))]
const FILES: &[&str] = &[];

#[rustfmt::skip]
const LOADERS: &[&str] = &[
    "/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux.so.2", "/lib/ld-musl-x86_64.so.1",
    "/lib/ld-linux-aarch64.so.1", "/lib/ld-linux-armhf.so.3", "/lib/ld-musl-aarch64.so.1",
    "/lib/ld-linux-riscv64-lp64d.so.1", "/usr/lib/dyld",
];

const DEVICES: &[&str] = &[
    "null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts/ptmx",
];

/// The parts of `/proc` that describe the machine and no process.
const MACHINE: &[&str] = &[
    "cpuinfo",
    "meminfo",
    "stat",
    "loadavg",
    "uptime",
    "version",
    "filesystems",
];

/// The floor's files on this host.
pub(crate) struct Floor {
    pub files: Region,
    pub loaders: Vec<PathBuf>,
    pub links: Vec<Link>,
}

pub(crate) static FLOOR: LazyLock<Floor> = LazyLock::new(|| {
    let mut disk = Resolver::default();
    let mut resolve = |paths: &[&str]| {
        paths
            .iter()
            .map(|path| disk.resolve(Path::new(path)))
            .collect()
    };
    let (files, loaders): (Vec<_>, Vec<_>) = (resolve(FILES), resolve(LOADERS));
    let loaders = loaders.into_iter().filter(|loader| loader.is_program());
    Floor {
        files: files
            .iter()
            .map(|file| Allowance::tree(&file.real))
            .collect(),
        loaders: loaders.map(|loader| loader.real).collect(),
        links: files
            .iter()
            .flat_map(|file| file.links())
            .cloned()
            .collect(),
    }
});

/// Whether the floor lets anyone read or write the object at `real`.
pub(crate) fn permits(access: Access, real: &Path) -> bool {
    let readable = || FLOOR.files.covers(real) || is_open_part_of_proc(real);
    is_device(real) || standard_stream(real).is_some() || (access == Access::Read && readable())
}

pub(crate) fn is_device(real: &Path) -> bool {
    beneath(Path::new("/dev"), real).is_some_and(|name| is_among(&name, DEVICES))
}

/// Where the floor's answer changes, apart from its files and the asker's own process.
pub(crate) fn special_paths() -> impl Iterator<Item = PathBuf> {
    let devices = DEVICES.iter().map(|name| Path::new("/dev").join(name));
    devices.chain(MACHINE.iter().map(|name| Path::new("/proc").join(name)))
}

/// The asker's own directory, less what holds firn's memory and the variables it withholds.
fn is_open_part_of_proc(real: &Path) -> bool {
    let Some(rest) = beneath(Path::new("/proc"), real) else {
        return false;
    };
    let own = rest
        .iter()
        .next()
        .is_some_and(|first| *first == *process::id().to_string());
    is_among(&rest, MACHINE) || (own && !rest.ends_with("environ") && !rest.ends_with("mem"))
}

fn is_among(name: &Path, names: &[&str]) -> bool {
    name.to_str().is_some_and(|name| names.contains(&name))
}

/// The descriptor of this process that `real` names, as `/dev/fd/N` does once resolved.
pub(crate) fn descriptor(real: &Path) -> Option<u32> {
    let text = real.to_str()?;
    let number = match text.strip_prefix("/proc/") {
        Some(rest) => {
            rest.split_once("/fd/")
                .filter(|(pid, _)| pid.parse() == Ok(process::id()))?
                .1
        }
        None => text.strip_prefix("/dev/fd/")?,
    };
    number.parse().ok()
}

pub(crate) fn standard_stream(real: &Path) -> Option<u32> {
    descriptor(real).filter(|number| *number <= 2)
}
