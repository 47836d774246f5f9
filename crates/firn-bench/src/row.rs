//! One line of the table, in Markdown.

use std::time::Duration;

pub(crate) const HEADER: &str =
    "| Work | firn | Against | Theirs | Ratio | Target |\n|---|---|---|---|---|---|";

/// firn's time beside another, and the most that their ratio should be.
pub(crate) fn compare(
    work: &str,
    ours: Duration,
    against: &str,
    theirs: Duration,
    target: Option<f64>,
) {
    let ratio = ours.div_duration_f64(theirs);
    let target = target.map(|most| verdict(&most.to_string(), ratio <= most));
    println!(
        "| {work} | {} | {against} | {} | {ratio:.2} | {} |",
        shown(ours),
        shown(theirs),
        target.unwrap_or_default()
    );
}

/// A figure that stands alone.
pub(crate) fn absolute(work: &str, figure: f64, unit: &str, most: f64) {
    let target = verdict(&format!("{most} {unit}"), figure <= most);
    println!("| {work} | {figure:.1} {unit} | | | | {target} |");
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
