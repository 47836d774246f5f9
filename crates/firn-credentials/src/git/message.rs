//! The lines of `key=value` in which git and its credential helpers speak.

use firn_grant::internal::network::Destination;
use firn_grant::internal::secrets::HTTPS_PORT;

pub(crate) const LONGEST: u64 = 64 * 1024;

/// The last value of `key`.
pub(crate) fn value<'a>(message: &'a str, key: &str) -> Option<&'a str> {
    let mut values = message
        .split('\n')
        .filter_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    values.next_back()
}

/// A program's request for a login. Requests to store or erase one are never passed on.
pub(crate) struct Question<'a> {
    pub(crate) host: Destination,
    /// As git spelled it, since a helper may compare spellings.
    spelled_host: &'a str,
    user: Option<&'a str>,
    path: Option<&'a str>,
}

impl<'a> Question<'a> {
    pub(crate) fn parse(message: &'a str) -> Option<Self> {
        let value = |key| value(message, key);
        let (spelled_host, user, path) = (value("host")?, value("username"), value("path"));
        // Some helpers take a carriage return for the end of a line, and so for the start of another host.
        let is_plain = |text: &&str| {
            !text.contains(|it: char| it.is_control() || "\u{2028}\u{2029}".contains(it))
        };
        let is_sound = value("action")? == "get"
            && value("protocol")? == "https"
            && user.iter().chain(&path).all(is_plain);
        let host = Destination::parse(spelled_host, HTTPS_PORT)
            .ok()
            .filter(|_| is_sound)?;
        Some(Self {
            host,
            spelled_host,
            user,
            path,
        })
    }

    /// What `git credential fill` is given. It has nothing of the program's but these fields.
    pub(crate) fn for_helper(&self) -> String {
        let fields = [
            ("protocol", Some("https")),
            ("host", Some(self.spelled_host)),
            ("username", self.user),
            ("path", self.path),
        ];
        let lines = fields
            .into_iter()
            .filter_map(|(key, value)| Some(format!("{key}={}\n", value?)));
        lines.chain(["\n".to_owned()]).collect()
    }
}
