//! One line of the table, in Markdown.

use std::time::Duration;

use crate::measure::Timing;

pub(crate) const HEADER: &str = "| Work | firn | Against | Theirs | Ratio | Target | Earlier ratio |\n|---|---|---|---|---|---|---|";

/// firn's time beside another, and the most that their ratio should be.
pub(crate) fn compare(
    work: &str,
    ours: Timing,
    against: &str,
    theirs: Timing,
    target: Option<f64>,
) {
    let ratio = ours.time.div_duration_f64(theirs.time);
    let earlier = ours.earlier.map(|time| {
        let ratio = time.div_duration_f64(theirs.earlier.unwrap_or(theirs.time));
        format!("{ratio:.2}")
    });
    let target = target.map(|most| verdict(&most.to_string(), ratio <= most));
    println!(
        "| {work} | {} | {against} | {} | {ratio:.2} | {} | {} |",
        shown(ours.time),
        shown(theirs.time),
        target.unwrap_or_default(),
        earlier.unwrap_or_default()
    );
}

/// A figure that stands alone.
pub(crate) fn absolute(work: &str, figure: f64, unit: &str, most: f64) {
    let target = verdict(&format!("{most} {unit}"), figure <= most);
    println!("| {work} | {figure:.1} {unit} | | | | {target} | |");
}

fn verdict(target: &str, met: bool) -> String {
    format!("{target}{}", if met { "" } else { ", missed" })
}

fn shown(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds @ 0.1.. => format!("{:.0} ms", seconds * 1e3),
        seconds => format!("{:.2} ms", seconds * 1e3),
    }
}
