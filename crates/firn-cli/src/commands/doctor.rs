//! `firn doctor`: what this host can enforce, and how it would hold a policy.

use std::fmt;

use firn_grant::internal::messages::escaped;
use firn_host::{Ceiling, ComposeError};
use firn_sandbox::internal::doctor::{
    Diagnosis, HandBack, LimitHolder, PlanSummary, diagnose, plan_summary,
};
use serde_json::{Value, json};

use crate::launch_args::enforcer_name;
use crate::output::{self, BAD, BOLD, CAUTION, GOOD};
use crate::policy_args::{Fallback, PolicyArgs};
use crate::status::{self, Outcome};

#[derive(clap::Args, Debug)]
pub(crate) struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyArgs,
}

pub(crate) fn main(args: &Args) -> Outcome {
    if firn_sandbox::internal::is_inside_a_run() {
        let advice = "run it outside; in here, the outer firn starts each confined command, and `firn show` gives the policy";
        return Err(format!("the host cannot be examined from inside a run; {advice}").into());
    }
    let diagnosis = diagnose();
    let plan = plan(&diagnosis, &args.policy)?;
    if args.json {
        let mut object = to_json(&diagnosis);
        object["plan"] = plan.as_ref().map(plan_to_json).into();
        output::print_json(&object)?;
    } else {
        output::print(Table(&diagnosis, plan.as_ref()))?;
    }
    Ok(status::answer(diagnosis.enforcer.is_some()))
}

/// `None` where there is no enforcer, or nothing for one to hold.
fn plan(diagnosis: &Diagnosis, policy: &PolicyArgs) -> Result<Option<PlanSummary>, ComposeError> {
    let request = policy.request(Fallback::Reasonable);
    let Ceiling { stack, ctx, .. } = match Ceiling::compose(&request) {
        // That is where most people are just after installing, and nothing is wrong there.
        Err(ComposeError::HomeIsNoProject(_)) if !policy.names_a_policy() => return Ok(None),
        // The host can be examined from a directory where the default policy cannot be used.
        Err(error) if !policy.names_a_policy() => {
            output::warn(format_args!("there is no plan to show: {error}"));
            return Ok(None);
        }
        ceiling => ceiling?,
    };
    let enforcer = diagnosis.enforcer;
    Ok(enforcer.and_then(|tier| plan_summary(stack.projection(), ctx.cwd(), tier, None)))
}

fn plan_to_json(plan: &PlanSummary) -> Value {
    let holders = plan.holders.iter();
    let accommodations = plan.accommodations.iter();
    let (performed, places) = match &plan.hand_back {
        HandBack::Untrapped => ("none", &[][..]),
        HandBack::Except(places) => ("some", &places[..]),
        HandBack::Never => ("all", &[][..]),
    };
    json!({
        "guarantees": holders
            .map(|(guarantee, mechanisms)| json!({"guarantee": guarantee, "mechanisms": mechanisms}))
            .collect::<Value>(),
        "supervised_writes": performed,
        "supervised_places": places
            .iter()
            .map(|(path, reason)| json!({"path": escaped(path), "reason": reason}))
            .collect::<Value>(),
        "accommodations": accommodations
            .map(|(tools, reason)| json!({"tools": tools, "reason": reason}))
            .collect::<Value>(),
    })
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
        "limits_held_by": match diagnosis.limit_holder {
            LimitHolder::ControlGroup => Some("cgroup"),
            LimitHolder::Measuring => Some("measuring"),
            LimitHolder::Nothing => None,
        },
    })
}

fn how_limits_are_held(holder: LimitHolder) -> &'static str {
    match holder {
        LimitHolder::ControlGroup => "are held by a control group (cgroup v2)",
        LimitHolder::Measuring => {
            "are held by measuring the tree, as this user has no control group (cgroup v2)"
        }
        LimitHolder::Nothing => "cannot be held here",
    }
}

struct Table<'a>(&'a Diagnosis, Option<&'a PlanSummary>);

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(diagnosis, plan) = self;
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
        let held = how_limits_are_held(diagnosis.limit_holder);
        writeln!(f, "\nMemory and process limits {held}.")?;
        if let Some(plan) = plan {
            write!(f, "\n{BOLD}The plan for the policy here{BOLD:#}\n{plan}")?;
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
