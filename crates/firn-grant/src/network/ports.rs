//! Ports, alone, in ranges and in sets.

use std::fmt;
use std::num::NonZeroU16;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::HostError;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Port(NonZeroU16);

impl Port {
    pub fn get(self) -> u16 {
        self.0.get()
    }
}

impl TryFrom<i64> for Port {
    type Error = HostError;

    fn try_from(number: i64) -> Result<Self, HostError> {
        let number = u16::try_from(number).ok().and_then(NonZeroU16::new);
        number.map(Self).ok_or(HostError::Port)
    }
}

impl FromStr for Port {
    type Err = HostError;

    fn from_str(text: &str) -> Result<Self, HostError> {
        let number = text.parse().ok().filter(|_| !text.starts_with('+'));
        number.map(Self).ok_or(HostError::Port)
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One port or more in a row. As text it is `N` or `A-B`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "(Port, Port)", into = "(Port, Port)")]
pub struct PortRange {
    first: Port,
    last: Port,
}

impl PortRange {
    pub fn numbers(self) -> RangeInclusive<u16> {
        self.first.get()..=self.last.get()
    }

    pub fn only(self) -> Option<Port> {
        (self.first == self.last).then_some(self.first)
    }
}

impl From<Port> for PortRange {
    fn from(port: Port) -> Self {
        let (first, last) = (port, port);
        Self { first, last }
    }
}

impl TryFrom<(Port, Port)> for PortRange {
    type Error = HostError;

    fn try_from((first, last): (Port, Port)) -> Result<Self, HostError> {
        let range = (first <= last).then_some(Self { first, last });
        range.ok_or(HostError::Range)
    }
}

impl From<PortRange> for (Port, Port) {
    fn from(range: PortRange) -> Self {
        (range.first, range.last)
    }
}

impl FromStr for PortRange {
    type Err = HostError;

    fn from_str(text: &str) -> Result<Self, HostError> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        (first.parse()?, last.parse()?).try_into()
    }
}

impl fmt::Display for PortRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.only() {
            Some(port) => port.fmt(f),
            None => write!(f, "{}-{}", self.first, self.last),
        }
    }
}

/// Ranges in order, none touching another.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PortSet(Vec<RangeInclusive<u16>>);

impl PortSet {
    pub(crate) fn insert(&mut self, ports: RangeInclusive<u16>) {
        let (mut first, mut last) = ports.into_inner();
        let from = (self.0).partition_point(|known| known.end().saturating_add(1) < first);
        let to = (self.0).partition_point(|known| *known.start() <= last.saturating_add(1));
        for touched in &self.0[from..to] {
            (first, last) = (first.min(*touched.start()), last.max(*touched.end()));
        }
        self.0.splice(from..to, [first..=last]);
    }

    pub(crate) fn contains(&self, port: u16) -> bool {
        self.covers(port..=port)
    }

    pub(crate) fn covers(&self, ports: RangeInclusive<u16>) -> bool {
        let at = self.0.partition_point(|known| known.end() < ports.end());
        (self.0.get(at)).is_some_and(|known| known.start() <= ports.start())
    }

    pub(crate) fn ranges(&self) -> impl Iterator<Item = RangeInclusive<u16>> {
        self.0.iter().cloned()
    }
}

impl FromIterator<RangeInclusive<u16>> for PortSet {
    fn from_iter<I: IntoIterator<Item = RangeInclusive<u16>>>(ranges: I) -> Self {
        let mut set = Self::default();
        ranges.into_iter().for_each(|range| set.insert(range));
        set
    }
}

#[cfg(test)]
mod tests {
    use super::PortSet;

    #[test]
    fn ranges_that_touch_become_one() {
        let ranges = [
            20..=29,
            1..=3,
            65_535..=65_535,
            5..=5,
            4..=4,
            25..=40,
            10..=10,
        ];
        let set = PortSet::from_iter(ranges);
        assert_eq!(set.0, [1..=5, 10..=10, 20..=40, 65_535..=65_535]);
        let held: Vec<_> = (4..=20).filter(|port| set.contains(*port)).collect();
        assert_eq!(held, [4, 5, 10, 20]);
        assert!(set.covers(20..=40) && !set.covers(5..=10) && !set.covers(20..=41));
    }
}
