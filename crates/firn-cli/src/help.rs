//! The first page of help, which lists the subcommands by the job that they do.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

/// The headings of the flags that many subcommands share.
pub(crate) mod heading {
    pub(crate) const PROFILES: &str = "Profiles (what the sandbox starts from)";
    pub(crate) const FILES: &str = "Files and programs";
    pub(crate) const NETWORK: &str = "Network";
    pub(crate) const CREDENTIALS: &str = "Variables and credentials";
    pub(crate) const LIMITS: &str = "Limits";
    pub(crate) const SANDBOX: &str = "Refusals and enforcement";
    pub(crate) const RECORDING: &str = "Recording";
    pub(crate) const ENGINE: &str = "Another machine";
}

const JOBS: [(&str, &[&str]); 7] = [
    ("Run something in a sandbox", &["run", "agent"]),
    (
        "Review and undo what a run changed",
        &["changes", "undo", "redo", "forget"],
    ),
    (
        "Follow and control a run in progress",
        &["ps", "watch", "log", "allow", "refuse", "stop", "ask"],
    ),
    ("Find out what is permitted", &["why", "show", "doctor"]),
    (
        "Write a profile (a file that says what is permitted)",
        &["init", "learn", "check", "diff", "trust"],
    ),
    ("Serve other programs", &["mcp", "lsp", "engine"]),
    ("Set up and get help", &["completions", "man-pages", "help"]),
];

/// For a subcommand that [`JOBS`] does not name.
const OTHERS: &str = "Other commands";

const EXAMPLES: &str =
    "  firn run -- cargo test               Run the tests with no access to your credentials
  firn run --offline --explain make    Build without the network, then list what was refused
  firn run --record npm install        Install packages, and let `firn undo` take that back
  firn why write ~/.bashrc             Ask whether a sandboxed program may change this file";

const THE_REST: &str = "`firn help COMMAND` describes one command and its flags.

Without a command, firn is a shell: it runs the script FILE, or else it gives you a prompt. The
flags below are the shell's, and most of them also work after `firn run`.";

/// Gives `cli` that page. It builds every subcommand, which is too slow for each start.
pub(crate) fn by_job(cli: Command) -> Command {
    let mut built = cli.clone();
    built.build();
    let header = *built.get_styles().get_header();
    let mut page = StyledStr::new();
    let opening = rendered(built.clone(), "{about}\n\n{usage-heading} {usage}");
    let _ = write!(
        page,
        "{opening}\n{header}Examples:{header:#}\n{EXAMPLES}\n\n{}{THE_REST}\n\n",
        subcommands(&built),
    );
    let only_flags = built.mut_subcommands(|it| it.hide(true));
    page.push_str(&rendered(only_flags, "{all-args}"));
    cli.override_help(page)
}

fn rendered(cli: Command, template: &'static str) -> String {
    cli.help_template(template).render_help().ansi().to_string()
}

fn subcommands(cli: &Command) -> String {
    let (header, literal) = (
        cli.get_styles().get_header(),
        cli.get_styles().get_literal(),
    );
    let visible = cli.get_subcommands().filter(|it| !it.is_hide_set());
    let mut rows = Vec::from_iter(visible.map(|it| (position(it.get_name()), it)));
    rows.sort_by_key(|(position, _)| *position);
    let names = rows.iter().map(|(_, it)| it.get_name().len());
    let width = names.max().unwrap_or_default();
    let mut text = String::new();
    for job in rows.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
        let ((index, _), _) = job[0];
        let heading = JOBS.get(index).map_or(OTHERS, |(heading, _)| heading);
        let _ = writeln!(text, "{header}{heading}:{header:#}");
        for (_, it) in job {
            let (name, about) = (it.get_name(), it.get_about().cloned().unwrap_or_default());
            let _ = writeln!(text, "  {literal}{name:width$}{literal:#}  {about}");
        }
        text.push('\n');
    }
    text
}

/// The index of a subcommand's job, and its place there.
fn position(name: &str) -> (usize, usize) {
    let mut jobs = JOBS.iter().enumerate();
    let found = jobs.find_map(|(job, (_, names))| {
        let place = names.iter().position(|it| *it == name)?;
        Some((job, place))
    });
    found.unwrap_or((JOBS.len(), 0))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn the_jobs_name_exactly_the_subcommands() {
        let mut cli = crate::Cli::command();
        cli.build();
        let mut defined = Vec::from_iter(cli.get_subcommands().map(Command::get_name));
        let mut named = JOBS.map(|(_, names)| names).concat();
        defined.sort_unstable();
        named.sort_unstable();
        assert_eq!(named, defined);
    }

    #[test]
    fn a_subcommand_without_a_job_is_still_listed() {
        let cli = crate::Cli::command().subcommand(Command::new("novel").about("Be new"));
        let page = by_job(cli).render_help().to_string();
        assert!(page.contains("Other commands:\n  novel        Be new\n"));
    }
}
