//! The other crates' advice, worded as flags and subcommands. They spell none themselves.

use firn_grant::internal::authoring::List;
use firn_grant::internal::messages::{self as grant, Addition, Slot};
use firn_sandbox::internal as sandbox;

/// Call it before anything can fail.
pub(crate) fn choose() {
    grant::WORDING.choose(on_grants);
    sandbox::WORDING.choose(on_sandboxes);
    firn_shell::WORDING.choose(on_scripts);
    firn_proxy::WORDING.choose(on_networks);
    firn_host::WORDING.choose(on_requests);
    firn_engine::WORDING.choose(on_engines);
    firn::internal::WORDING.choose(on_runs);
}

fn on_grants(advice: &grant::Advice) -> String {
    use grant::Advice::{Add, AddOrExtend};
    match advice {
        Add(Addition {
            slot: slot @ Slot::GitSigning,
            ..
        }) => flag_of(*slot).into(),
        Add(Addition { slot, argument }) => format!("{} {argument}", flag_of(*slot)),
        AddOrExtend { addition, entry } => {
            format!("pass {addition}, or --extend a profile with {entry}")
        }
    }
}

fn flag_of(slot: Slot) -> &'static str {
    match slot {
        Slot::List(List::Read) => "--read",
        Slot::List(List::Write) => "--write",
        Slot::List(List::Readonly) => "--readonly",
        Slot::List(List::Deny) => "--deny",
        Slot::List(List::AllowExec) => "--allow-exec",
        Slot::List(List::DenyExec) => "--deny-exec",
        Slot::AllowedHost => "--allow-host",
        Slot::DeniedHost => "--deny-host",
        Slot::AllowedPort => "--allow-port",
        Slot::PublishedPort => "--publish",
        Slot::Secret => "--keep-env",
        Slot::Seal => "--seal",
        Slot::GitLogin => "--git-login",
        Slot::Ssh => "--ssh",
        Slot::GitSigning => "--git-signing",
        Slot::DroppedVariable => "--drop-env",
        Slot::Seconds => "--timeout",
        Slot::Memory => "--memory",
        Slot::Processes => "--processes",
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
    match advice {
        firn_proxy::Advice::Pin(pin) => format!("--resolve {pin}"),
        firn_proxy::Advice::Ask(request) => {
            format!("`firn ask {request}` asks the user, who can answer with `firn allow`")
        }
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
        Advice::TrustedProfile => "the trusted profile",
        Advice::Settings => "the command line",
        Advice::Trust => "`firn trust`",
        Advice::Distrust => "`firn trust --remove`",
        Advice::Init => "`firn init`",
        Advice::Ask => "--ask",
        Advice::Audit => "--audit FILE",
        Advice::WhyVariable => "`firn why env NAME`",
        Advice::RunWithProfile => "firn run --base FILE -- CMD",
    }
}

fn on_runs(advice: &firn::internal::Advice) -> String {
    use firn::internal::Advice;
    let words = match advice {
        Advice::Record => "--record",
        Advice::RecordDirectory(path) => return format!("--record={}", grant::escaped(path)),
        Advice::RecordLimit => "--record-limit",
        Advice::Resolve => "--resolve",
        Advice::Forget => "`firn forget`",
        Advice::SpellHome => "a shell does not expand ~ there, so write $HOME",
    };
    words.into()
}

fn on_engines(advice: &firn_engine::Advice) -> String {
    use firn_engine::Advice;
    let words = match advice {
        Advice::Server => "`firn engine`",
        Advice::Client => "`firn run --engine COMMAND`",
        Advice::Answer => "`firn allow` or `firn watch`",
        Advice::KeepVariable => "--keep-env",
    };
    words.into()
}
