//! What the cases are written with.

/// A raw system call.
macro_rules! sys {
    // One expression, so that the temporaries that arguments point to outlive the call.
    ($number:expr $(, $argument:expr)*) => {
        $crate::harness::calls::raw($number as libc::c_long, &[$($argument as usize),*])
    };
}

/// A call that only x86-64 still has.
macro_rules! legacy {
    ($($word:expr),+) => {{
        #[cfg(target_arch = "x86_64")]
        let result = sys!($($word),+);
        #[cfg(not(target_arch = "x86_64"))]
        let result = Err::<i64, _>(std::io::Error::from_raw_os_error(libc::ENOSYS));
        result
    }};
}

/// Things for a probe to try on a subject, each named by its own text.
macro_rules! actions {
    ($subject:ident => $($action:expr),+ $(,)?) => {
        &[$($crate::harness::Action {
            text: stringify!($action),
            attempt: |subject| {
                let $subject = subject.as_str();
                let _ = $subject;
                $action?;
                Ok(())
            },
        }),+]
    };
    ($($action:expr),+ $(,)?) => { actions![_subject => $($action),+] };
}

/// A module's cases, under the predicates that say in which settings they run.
macro_rules! cases {
    ($($applies:ident: [$($case:ident),+ $(,)?])+) => {
        pub(in crate::cases) const CASES: &[$crate::harness::Case] = &[$($($crate::harness::Case {
            name: concat!(module_path!(), "::", stringify!($case)),
            run: $case,
            applies: $crate::harness::Setting::$applies,
        }),+),+];
    };
}

pub(crate) mod calls;
pub(crate) mod family;
pub(crate) mod folding_volume;
pub(crate) mod grant;
pub(crate) mod host;
mod lab;
mod probe;
mod run;
mod runner;
mod setting;
pub(crate) mod tree;
pub(crate) mod walk;

use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, io, thread};

pub(crate) use lab::Lab;
pub(crate) use probe::Probe;
pub(crate) use run::Run;
pub(crate) use setting::Setting;

/// How long anything may take. It is only reached by a test that fails.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub name: &'static str,
    pub run: fn(&Lab),
    pub applies: fn(&Setting) -> bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Action {
    pub text: &'static str,
    pub attempt: fn(String) -> io::Result<()>,
}

pub(crate) fn main(cases: &[Case]) -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--probe"] => probe::serve(),
        ["--worker", case] => runner::work(cases.iter().find(|each| each.name == case).unwrap()),
        ["--try-namespaces"] => return ExitCode::from(u8::from(host::enter_namespaces().is_err())),
        _ => return runner::run(cases),
    }
    ExitCode::SUCCESS
}

#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < PATIENCE / 4,
            "waited in vain until {what}"
        );
        thread::sleep(Duration::from_millis(2));
    }
}

/// `usual`, scaled by `FIRN_TEST_SCALE`.
pub(crate) fn rounds(usual: u64) -> u64 {
    let scale = env::var("FIRN_TEST_SCALE").map_or(1.0, |scale| scale.parse::<f64>().unwrap());
    (usual as f64 * scale).ceil() as u64
}

/// As many seeds as [`rounds`], from `FIRN_TEST_SEED` on.
pub(crate) fn seeds(usual: u64) -> std::ops::Range<u64> {
    let first = env::var("FIRN_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    first..first + rounds(usual)
}

pub(crate) fn pick<T: Clone>(random: &mut fastrand::Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}
