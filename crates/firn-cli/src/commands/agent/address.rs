//! The host of a gateway, from its URL.

use firn_grant::internal::network::{Destination, HostRule};
use firn_grant::internal::secrets::HTTPS_PORT;

use super::settings::lines_in_force;
use super::user_flags::Flag;

const HTTP_PORT: u16 = 80;

pub(super) struct Address {
    destination: Destination,
    pub(super) has_tls: bool,
}

impl Address {
    pub(super) fn of(url: &str) -> Option<Self> {
        let (scheme, rest) = url.trim().split_once("://")?;
        let (has_tls, port) = match &*scheme.to_ascii_lowercase() {
            "https" => (true, HTTPS_PORT),
            "http" => (false, HTTP_PORT),
            _ => return None,
        };
        let authority = rest.split(['/', '?', '#', '\\']).next()?;
        let destination = Destination::parse(authority.rsplit('@').next()?, port).ok()?;
        Some(Self {
            destination,
            has_tls,
        })
    }

    /// Those that a file of JSON, YAML or variables gives a setting, outside its comments.
    pub(super) fn all_of(setting: &str, text: &str) -> Vec<Self> {
        let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
        let values = lines_in_force(text).flat_map(|line| {
            let names = line.match_indices(setting);
            let whole = names.filter(move |(start, _)| !line[..*start].ends_with(is_in_name));
            whole.map(move |(start, _)| &line[start + setting.len()..])
        });
        let urls = values.filter_map(|rest| {
            let value = rest.trim_start_matches(['"', '\'', ' ', '\t', ':', '=']);
            value.split(['"', '\'', ' ']).next()
        });
        urls.filter_map(Self::of).collect()
    }

    /// As `--seal` takes it.
    pub(super) fn host(&self) -> String {
        HostRule::naming(&self.destination, HTTPS_PORT).to_string()
    }

    pub(super) fn opening(&self) -> Flag {
        match self.destination.host.is_loopback() {
            true => Flag::with("allow-port", self.destination.port.to_string()),
            false => Flag::with("allow-host", self.host()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Address;

    #[test]
    fn only_the_host_and_the_port_are_taken() {
        for (url, host) in [
            ("https://Gateway.test/v1", Some("gateway.test")),
            ("https://me:dummy@a.test:8443?to=b@c", Some("a.test:8443")),
            ("http://[::1]/", Some("[::1]:80")),
            ("https://*.test", None),
            ("https://a.test,b.test", None),
            ("https://", None),
            ("ftp://a.test", None),
            ("a.test", None),
        ] {
            assert_eq!(Address::of(url).map(|it| it.host()).as_deref(), host);
        }
    }

    #[test]
    fn a_setting_is_found_by_its_whole_name() {
        let text = r#"
            url = 'https://a.test/v1' # https://no.test
            {"url":"https://b.test","other":"https://no.test"}
            url: https://c.test
            # url = "https://no.test"
            other_url = "https://no.test"
            urls = "https://no.test""#;
        let found = Address::all_of("url", text);
        let hosts: Vec<_> = found.iter().map(Address::host).collect();
        assert_eq!(hosts, ["a.test", "b.test", "c.test"]);
    }
}
