//! A sandbox's `/etc/hosts`.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use firn_grant::internal::network::Host;

/// Keeps the names that the host's own file gives to this machine, since they mean the same inside.
/// Any other name is for the resolver to judge. `led` has the names that must lead into the proxy.
pub(super) fn text(hosts_own: &str, machine: &str, led: &BTreeMap<Host, Ipv4Addr>) -> String {
    let stays = |name: &&str| !is_led(name, led);
    let mut missing = vec!["localhost"];
    missing.extend(
        Some(machine)
            .filter(|name| name.parse::<Host>().is_ok())
            .filter(stays),
    );
    missing.dedup();
    let mut lines = Vec::new();
    for (address, names) in entries(hosts_own, led) {
        if address.is_loopback() || address.is_unspecified() {
            missing.retain(|name| address.is_ipv6() || !names.contains(name));
            lines.push(format!("{address}\t{}\n", names.join(" ")));
        }
    }
    lines.extend(missing.iter().map(|name| format!("127.0.0.1\t{name}\n")));
    lines.into_iter().chain(led_lines(led)).collect()
}

/// For an open network, where every other name keeps its meaning.
pub(super) fn amended(hosts_own: &str, led: &BTreeMap<Host, Ipv4Addr>) -> String {
    let line = |(address, names): (IpAddr, Vec<&str>)| format!("{address}\t{}\n", names.join(" "));
    entries(hosts_own, led)
        .map(line)
        .chain(led_lines(led))
        .collect()
}

fn is_led(name: &str, led: &BTreeMap<Host, Ipv4Addr>) -> bool {
    name.parse().is_ok_and(|name: Host| led.contains_key(&name))
}

/// Each address, with those of its names that are not led.
fn entries<'a>(
    text: &'a str,
    led: &BTreeMap<Host, Ipv4Addr>,
) -> impl Iterator<Item = (IpAddr, Vec<&'a str>)> {
    text.lines().filter_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        let address = words.next()?.parse().ok()?;
        let names: Vec<_> = words.filter(|name| !is_led(name, led)).collect();
        (!names.is_empty()).then_some((address, names))
    })
}

fn led_lines(led: &BTreeMap<Host, Ipv4Addr>) -> impl Iterator<Item = String> {
    led.iter()
        .map(|(name, address)| format!("{address}\t{name}\n"))
}

#[test]
fn only_this_machines_names_are_kept() {
    let own =
        "127.0.0.1 localhost A.test # note\n::1 localhost\n10.0.0.5 b.test box\n127.0.0.1 a.test\n";
    let led = BTreeMap::from([("a.test".parse().unwrap(), Ipv4Addr::new(198, 18, 0, 1))]);
    assert_eq!(
        text(own, "box", &led),
        "127.0.0.1\tlocalhost\n::1\tlocalhost\n127.0.0.1\tbox\n198.18.0.1\ta.test\n"
    );
    assert_eq!(
        amended(own, &led),
        "127.0.0.1\tlocalhost\n::1\tlocalhost\n10.0.0.5\tb.test box\n198.18.0.1\ta.test\n"
    );
    assert_eq!(text("", "a\nb", &BTreeMap::new()), "127.0.0.1\tlocalhost\n");
}
