//! The kinds of thing that firn can know of a tool.

use std::path::PathBuf;

use crate::account::Account;
use crate::authorities::TrustSetting;
use crate::mirrors::Mirrors;
use crate::public_files::Public;
use crate::settings::SettingsFiles;
use crate::spot::Spot;

/// Tools whose caches a profile can take together, as `NAME-caches`.
pub(crate) struct Ecosystem {
    pub(crate) name: &'static str,
    pub(crate) tools: &'static [Tool],
}

pub(crate) type Tool = &'static [Fact];

pub(crate) enum Fact {
    /// What it downloads or compiles. Every project shares it with the user's own commands.
    Cache(Spot),
    /// What it reads.
    Reads(Spot),
    /// What it reads, if the text of each file there passes the test.
    ReadsIf(Spot, fn(&str) -> bool),
    /// Its toolchains and libraries, or the files that choose among them. They are read.
    Toolchain(Spot),
    /// What it runs.
    Runs(Spot),
    /// Never read.
    Credentials(Spot),
    /// Never written, since the tool runs it, or programs that it names.
    Obeys(Spot),

    /// A directory that it must write, and that the user's own commands run things from. Its
    /// variable is pointed at the stand-in of this name, in the project's own place.
    StandIn(Spot, &'static str),
    /// The same, for a directory that any tool may use, and that others lie in.
    CommonStandIn(Spot, &'static str),
    /// A file that it insists on. If the user's cannot be read, it gets an empty one of this name.
    BlankFile(Spot, &'static str),
    /// What the user has installed. It is read and run, and a stand-in has real directories to
    /// this depth, so that the tool can install more beside it.
    Installed(Spot, u8),
    /// A part of a cache that the stand-in for that cache links to.
    Linked(Spot),
    /// A file that it reads and changes, of which a stand-in has a copy.
    Copied(Spot),
    /// Another variable that a launch sets beside the stand-ins, if the function gives a value.
    Sets(&'static str, fn(&Account) -> Option<String>),
    /// The tool gets no stand-in and no variable unless this holds.
    OnlyIf(fn(&Account) -> bool),

    /// Variables that name public files, or directories of them. Each may hold a list.
    NamedByVariables(Public, &'static [&'static str]),
    /// Settings that name certificates.
    CertificatesIn(&'static SettingsFiles, &'static [&'static str]),
    /// Certificates that are named in some other way.
    CertificatesAt(fn(&Account) -> Vec<PathBuf>),
    /// Variables that name a file of the only authorities that it trusts.
    TrustsOnly(&'static [&'static str]),
    /// The same, where it heeds another tool's variable unless the user has named its certificates.
    TrustsInstead(&'static [&'static str]),
    /// Variables that name a file of authorities that it trusts beside its own.
    TrustsAlso(&'static [&'static str]),
    /// It heeds no such variable, and can be told of authorities only in its settings.
    TrustsBySetting(TrustSetting),
    Mirrors(Mirrors),
}
