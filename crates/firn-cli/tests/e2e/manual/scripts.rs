//! Runs the `ral` fences, each in a project of its own.

use super::page::{Page, check_each, fences};
use crate::fixture::Fixture;

fn run_examples(page: &Page, faults: &mut Vec<String>) -> usize {
    let (fences, mut files, mut ran) = (fences(&page.text), Vec::new(), 0);
    for (index, (label, text)) in fences.iter().enumerate() {
        let Some(kind) = label.strip_prefix("ral") else {
            continue;
        };
        if let Some(name) = kind.strip_prefix(" file=") {
            files.push((name, text));
            continue;
        }
        let fixture = Fixture::new();
        for (name, text) in files.iter().chain([&("example.ral", text)]) {
            fixture.write(name, text);
        }
        let next = fences.get(index + 1).filter(|(label, _)| *label == "text");
        let shown = next.map(|(_, text)| text);
        let outcome = match kind {
            " checked" => fixture.firn(&["check", "example.ral"]),
            " profile" => fixture.firn(&["check", "--profile", "example.ral"]),
            _ => fixture.firn(&["example.ral"]),
        };
        let holds = match (kind, shown, outcome.status) {
            ("", None, Some(0)) | (" checked" | " profile", _, Some(0)) => true,
            ("", Some(output), Some(0)) => outcome.stdout == format!("{output}\n"),
            (" rejected", Some(reason), Some(2)) => outcome.stderr.contains(reason),
            _ => false,
        };
        if !holds {
            let shown = shown.map_or("", String::as_str);
            faults.push(format!(
                "the `{label}` fence\n{text}\n--- the page shows\n{shown}\n--- firn\n{outcome}"
            ));
        }
        ran += 1;
    }
    ran
}

#[test]
fn every_script_does_what_its_page_says() {
    check_each(15, run_examples);
}
