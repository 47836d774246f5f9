//! `firn doctor`: what this host can enforce.

use std::fmt;

use firn_sandbox::internal::{Diagnosis, diagnose};
use serde_json::{Value, json};

use crate::launch_args::enforcer_name;
use crate::output::{self, BAD, BOLD, CAUTION, GOOD};
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn main(args: &Args) -> Outcome {
    let diagnosis = diagnose();
    if args.json {
        output::print_json(&to_json(&diagnosis))?;
    } else {
        output::print(Table(&diagnosis))?;
    }
    Ok(status::answer(diagnosis.enforcer.is_some()))
}

fn to_json(diagnosis: &Diagnosis) -> Value {
    let findings = diagnosis.findings.iter().map(|finding| {
        json!({
            "guarantee": finding.guarantee,
            "held": finding.held,
            "mechanism": finding.mechanism,
            "remedy": finding.remedy,
        })
    });
    json!({
        "system": diagnosis.system,
        "enforcer": diagnosis.enforcer.map(enforcer_name),
        "findings": findings.collect::<Value>(),
        "limits": diagnosis.limits,
    })
}

struct Table<'a>(&'a Diagnosis);

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(diagnosis) = self;
        let guarantees = diagnosis.findings.iter().map(|row| row.guarantee.len());
        let width = guarantees.max().unwrap_or_default();
        writeln!(f, "{}\n", diagnosis.system)?;
        writeln!(f, "{BOLD}{:width$}  Held  Mechanism{BOLD:#}", "Guarantee")?;
        for row in &diagnosis.findings {
            let (style, held) = if row.held { (GOOD, "yes") } else { (BAD, "no") };
            let (guarantee, mechanism) = (row.guarantee, &row.mechanism);
            writeln!(
                f,
                "{guarantee:width$}  {style}{held:4}{style:#}  {mechanism}"
            )?;
            if let Some(remedy) = &row.remedy {
                writeln!(
                    f,
                    "{:width$}        {CAUTION}remedy:{CAUTION:#} {remedy}",
                    ""
                )?;
            }
        }
        if !diagnosis.limits.is_empty() {
            writeln!(f, "\n{BOLD}Limits{BOLD:#}")?;
        }
        for limit in &diagnosis.limits {
            writeln!(f, "- {limit}")?;
        }
        match diagnosis.enforcer.map(enforcer_name) {
            Some(name) => writeln!(f, "\nThe default policy is held, by the {name} enforcer."),
            None => writeln!(
                f,
                "\nThe default policy cannot be held, so firn refuses to run it."
            ),
        }
    }
}
