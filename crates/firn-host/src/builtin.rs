//! The profiles that are compiled into the binary.

macro_rules! profiles {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../profiles/", $name, ".ral")))),*]
    };
}

pub const BASES: &[(&str, &str)] = profiles![
    "reasonable",
    "confined",
    "read-only",
    "trusting",
    "dangerous"
];

pub(crate) const FRAGMENTS: &[(&str, &str)] =
    profiles!["claude-code", "codex", "gemini", "opencode", "aider"];

/// Fragments whose names users may already have given to profiles of their own, which come first.
pub(crate) const YIELDING_FRAGMENTS: &[(&str, &str)] = profiles!["registries", "gpu"];

/// The text of a built-in profile, as `use 'firn:NAME'` loads it.
pub fn source(name: &str) -> Option<&'static str> {
    let mut profiles = BASES.iter().chain(FRAGMENTS).chain(YIELDING_FRAGMENTS);
    profiles.find_map(|&(known, text)| (known == name).then_some(text))
}
