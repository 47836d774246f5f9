//! The floor's paths. Nothing else lists them, but for `docs/grants.md`, which a test holds to this.

/// Readable, with all that lies beneath them.
#[cfg(all(unix, not(target_os = "macos")))]
#[rustfmt::skip]
pub const FILES: &[&str] = &[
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
pub const FILES: &[&str] = &[
    "/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes",
    "/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/var/db/dyld", "/var/select",
    // The developer tools in /usr/bin refuse to start unless this says that Xcode's licence is accepted.
    "/Library/Preferences/com.apple.dt.Xcode.plist",
    "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/resolv.conf", "/etc/services",
    "/etc/protocols", "/etc/localtime", "/var/db/timezone",
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf",
];

#[cfg(not(unix))]
pub const FILES: &[&str] = &[];

/// The dynamic loaders, which start wherever a program does.
#[rustfmt::skip]
pub(super) const LOADERS: &[&str] = &[
    "/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux.so.2", "/lib/ld-musl-x86_64.so.1",
    "/lib/ld-linux-aarch64.so.1", "/lib/ld-linux-armhf.so.3", "/lib/ld-musl-aarch64.so.1",
    "/lib/ld-linux-riscv64-lp64d.so.1", "/usr/lib/dyld",
];

/// The host's devices that anyone may read and write.
pub const DEVICES: [&str; 6] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    CONTROLLING_TERMINAL,
];

pub const CONTROLLING_TERMINAL: &str = "/dev/tty";

/// Opening one makes a new pseudo-terminal. Anyone may.
pub const TERMINAL_MAKERS: [&str; 2] = ["/dev/ptmx", "/dev/pts/ptmx"];

/// The links that a sandbox's own `/dev` has, each with its target.
pub const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

/// A program may use the pseudo-terminals here that its sandbox made.
pub const TERMINALS: &str = "/dev/pts";

/// The terminal that a sandbox was started on, if it has a `/dev` of its own.
pub const CONSOLE: &str = "/dev/console";

/// A program may make files here.
pub const SHARED_MEMORY: &str = "/dev/shm";

/// A program may use its own directory here, and read what describes the machine.
pub const PROCESSES: &str = "/proc";

/// What in [`PROCESSES`] the kernel opens only for a capability, which no confined program has.
pub const PRIVILEGED: [&str; 4] = ["/proc/kcore", "/proc/kmsg", "/proc/mtrr", "/proc/vmcore"];

/// What firn itself reads about the machine for a script. It reads less than a program may,
/// because it can hold capabilities, and the host's namespaces.
#[rustfmt::skip]
pub const MACHINE_FIGURES: [&str; 7] = [
    "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/loadavg", "/proc/uptime",
    "/proc/version", "/proc/filesystems",
];

/// The files of firn's own process that a script may not read: they hold firn's memory, and the
/// variables that it withholds.
pub const PROCESS_SECRETS: [&str; 2] = ["environ", "mem"];
