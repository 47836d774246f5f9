//! The other crates' advice, worded as flags and subcommands. They spell none themselves.

use firn_grant::internal::authoring::List;
use firn_grant::internal::messages::{self as grant, Addition};
use firn_sandbox::internal as sandbox;

/// Call it before anything can fail.
pub(crate) fn choose() {
    grant::WORDING.choose(on_grants);
    sandbox::WORDING.choose(on_sandboxes);
    firn_shell::WORDING.choose(on_scripts);
    firn_proxy::WORDING.choose(on_networks);
    firn_host::WORDING.choose(on_requests);
    firn_engine::WORDING.choose(on_engines);
}

fn on_grants(advice: &grant::Advice) -> String {
    use grant::Advice::{Add, AddOrExtend};
    match advice {
        Add(Addition { list, argument }) => format!("{} {argument}", flag_of(*list)),
        AddOrExtend { addition, entry } => {
            format!("pass {addition}, or --extend a profile with {entry}")
        }
    }
}

fn flag_of(list: List) -> &'static str {
    match list {
        List::Read => "--read",
        List::Write => "--write",
        List::Readonly => "--readonly",
        List::Deny => "--deny",
        List::AllowExec => "--allow-exec",
        List::DenyExec => "--deny-exec",
    }
}

fn on_sandboxes(advice: &sandbox::Advice) -> &'static str {
    use sandbox::Advice;
    match advice {
        Advice::Diagnose => "`firn doctor` shows what this host can enforce",
        Advice::DoWithoutEnvelope => {
            "leave out `--enforcer envelope`, or see `firn doctor` for how to enable user namespaces"
        }
        Advice::TakeAnyEnforcer => "leave --enforcer out",
        Advice::RestrictOuterSandbox => {
            "run this outside that sandbox, or give the outer firn these rules with `--restrict`; if there is none, add `landlock` to the kernel's `lsm=` boot parameter"
        }
        Advice::ReadSystemLog => {
            "`log stream --predicate 'sender == \"Sandbox\"'` lists refusals, and `firn why` explains one"
        }
        Advice::Watching => "a watch for --explain, --audit, learn or an audit block",
        Advice::WatchingFeatures => "--explain, --audit, learn",
    }
}

fn on_scripts(advice: &firn_shell::Advice) -> String {
    match advice {
        firn_shell::Advice::ListBuiltIns => "`firn run --help` lists them".into(),
    }
}

fn on_networks(advice: &firn_proxy::Advice) -> String {
    use firn_proxy::Advice;
    match advice {
        // A shell reads the brackets of an IPv6 address as a pattern.
        Advice::AddHost(rule) if rule.starts_with('[') => format!("--allow-host '{rule}'"),
        Advice::Host(rule) | Advice::AddHost(rule) => format!("--allow-host {rule}"),
        Advice::Port(port) => format!("--allow-port {port}"),
        Advice::Pin(pin) => format!("--resolve {pin}"),
        Advice::Publish(port) => format!("--publish {port}"),
        Advice::AnyOpening => "--allow-host, --allow-port and --publish".into(),
    }
}

fn on_requests(advice: &firn_host::Advice) -> &'static str {
    use firn_host::Advice;
    match advice {
        // The engine protocol carries this label, and an engine knows its client's base by it.
        Advice::Base => "--base",
        Advice::Extend => "--extend",
        Advice::Capabilities => "--capabilities",
        Advice::Restrict => "--restrict",
        Advice::Offline => "--offline",
        Advice::CheckedProfile => "--profile",
        Advice::KeepVariable => "--keep-env",
        Advice::Audit => "--audit FILE",
        Advice::RunWithProfile => "firn run --base FILE -- CMD",
    }
}

fn on_engines(advice: &firn_engine::Advice) -> String {
    use firn_engine::Advice;
    let words = match advice {
        Advice::Server => "`firn engine`",
        Advice::Client => "`firn run --engine COMMAND`",
        Advice::KeepVariable => "--keep-env",
    };
    words.into()
}
