//! The `limits` axis: how long a tree of processes may run, and how large it may grow.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::complaint::Complaint;
use crate::data::Data;

/// Each is 1,024 times the one before.
const UNITS: [char; 4] = ['K', 'M', 'G', 'T'];

/// About thirty years, which every clock can add.
const MOST_SECONDS: f64 = 1e9;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    pub time: Option<Duration>,
    /// In bytes.
    pub memory: Option<u64>,
    pub processes: Option<u32>,
}

/// One of them. It displays as a noun: "the memory limit of 4G".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Limit {
    Time(Duration),
    Memory(u64),
    Processes(u32),
}

impl Limits {
    /// Whether a record could have said each.
    pub fn are_sound(&self) -> bool {
        crate::wire::check_limits(*self).is_ok()
    }

    pub fn is_unlimited(&self) -> bool {
        *self == Self::default()
    }

    pub fn each(&self) -> impl Iterator<Item = Limit> + use<> {
        let all = [
            self.time.map(Limit::Time),
            self.memory.map(Limit::Memory),
            self.processes.map(Limit::Processes),
        ];
        all.into_iter().flatten()
    }

    /// The smaller of each.
    #[must_use]
    pub fn meet(self, other: Self) -> Self {
        fn least<T: Ord>(ours: Option<T>, theirs: Option<T>) -> Option<T> {
            ours.into_iter().chain(theirs).min()
        }
        Self {
            time: least(self.time, other.time),
            memory: least(self.memory, other.memory),
            processes: least(self.processes, other.processes),
        }
    }

    pub fn to_data(&self) -> Data {
        Data::record(self.each().map(|limit| (limit.key(), limit.value())))
    }
}

impl Limit {
    pub fn time(seconds: f64) -> Result<Self, Complaint> {
        let time = Duration::try_from_secs_f64(seconds).ok();
        let time = time.filter(|time| !time.is_zero() && seconds <= MOST_SECONDS);
        time.map(Self::Time).ok_or_else(|| {
            Complaint::new(
                "a time limit is more than 0 seconds, and at most 1,000,000,000",
                "leave it out to have none",
            )
        })
    }

    pub fn memory(size: &str) -> Result<Self, Complaint> {
        size_in_bytes(size).map(|bytes| Self::Memory(bytes - bytes % 1024))
    }

    pub fn processes(count: i64) -> Result<Self, Complaint> {
        let count = u32::try_from(count).ok().filter(|count| *count > 0);
        count.map(Self::Processes).ok_or_else(|| {
            Complaint::new(
                "a limit on processes is a number from 1 to 4,294,967,295",
                "leave it out to have none",
            )
        })
    }

    /// Reads the limit with this key from a command line, where a time may have a unit.
    pub fn read(key: &str, text: &str) -> Result<Self, Complaint> {
        let unreadable = |what, hint| Complaint::new(format!("that is not {what}"), hint);
        match key {
            "memory" => Self::memory(text),
            "processes" => Self::processes(
                (text.parse())
                    .map_err(|_| unreadable("a whole number", "write, for example, 512"))?,
            ),
            _ => {
                let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
                let seconds = units.into_iter().find_map(|(unit, seconds)| {
                    Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * seconds)
                });
                Self::time(seconds.ok_or_else(|| {
                    unreadable("a time", "write, for example, 90, 90s, 10m or 2h")
                })?)
            }
        }
    }

    /// Its key in `limits`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Time(_) => "seconds",
            Self::Memory(_) => "memory",
            Self::Processes(_) => "processes",
        }
    }

    /// What a profile writes after that key.
    pub fn value(self) -> Data {
        match self {
            Self::Time(time) if time.subsec_nanos() == 0 => Data::Int(time.as_secs().cast_signed()),
            Self::Time(time) => Data::Float(time.as_secs_f64()),
            Self::Processes(count) => Data::Int(count.into()),
            Self::Memory(bytes) => {
                let power = (bytes.trailing_zeros() as usize / 10).clamp(1, UNITS.len());
                format!("{}{}", bytes >> (10 * power), UNITS[power - 1]).into()
            }
        }
    }
}

/// Reads a size such as `512M`, `4G`, `1.5GiB` or `4gb`.
pub fn size_in_bytes(size: &str) -> Result<u64, Complaint> {
    let bytes = || {
        let size = size.to_ascii_uppercase();
        let (number, unit) = size.split_at(size.find(char::is_alphabetic)?);
        let mut unit = unit.chars();
        let letter = unit.next()?;
        let power = UNITS.iter().position(|known| *known == letter)?;
        let number: f64 = number.trim_end().parse().ok()?;
        let bytes = number * 1024_f64.powi(power as i32 + 1);
        let is_sound = (1024.0..i64::MAX as f64).contains(&bytes);
        (is_sound && matches!(unit.as_str(), "" | "B" | "IB")).then_some(bytes as u64)
    };
    bytes().ok_or_else(|| {
        Complaint::new(
            "a size is a number above 0 and one of the units K, M, G and T",
            "write, for example, 512M or 4G",
        )
    })
}

impl From<Limit> for Limits {
    fn from(limit: Limit) -> Self {
        let mut limits = Self::default();
        match limit {
            Limit::Time(time) => limits.time = Some(time),
            Limit::Memory(bytes) => limits.memory = Some(bytes),
            Limit::Processes(count) => limits.processes = Some(count),
        }
        limits
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self, self.value()) {
            (Self::Time(_), Data::Int(1)) => f.write_str("the time limit of 1 second"),
            (Self::Time(_), seconds) => write!(f, "the time limit of {seconds} seconds"),
            (Self::Memory(_), size) => write!(f, "the memory limit of {size}"),
            (Self::Processes(1), _) => f.write_str("the limit of 1 process"),
            (Self::Processes(count), _) => write!(f, "the limit of {count} processes"),
        }
    }
}
