//! What patterns, hosts, limits and trust cost, and how that grows.

use anyhow::Result;

use crate::lab::Lab;
use crate::launch::TRUE;
use crate::measure::timed;
use crate::row::compare;
use crate::server::serve;
use crate::tiers::{SUPERVISED, TIERS};

fn make_crowded_tree(lab: &Lab) -> Result<()> {
    for file in 0..16_000 {
        let name = format!("crowded/src/{}/module-{file}.rs", file % 400);
        lab.write(&name, "")?;
    }
    Ok(())
}

pub(crate) fn launches_with_a_pattern(lab: &Lab) -> Result<()> {
    make_crowded_tree(lab)?;
    std::fs::create_dir(lab.project.with_file_name("empty"))?;
    for (tier, suffix) in TIERS {
        let launches = ["crowded", "empty"]
            .map(|tree| lab.in_tree(tree, lab.confined(&[tier, "--deny=*.pem"], TRUE)));
        let [crowded, empty] = lab.medians_today(201, launches)?;
        let work = format!("Launch with a pattern: 16,000 files{suffix}");
        compare(&work, crowded, "an empty tree", empty, Some(1.15));
    }
    Ok(())
}

pub(crate) fn opens_under_patterns(lab: &Lab) -> Result<()> {
    make_crowded_tree(lab)?;
    let fragment = |count: usize| {
        let names = (0..count).map(|at| match at % 4 {
            0 => format!("'*.key{at}'"),
            1 => format!("'secret-{at}*'"),
            2 => format!("'**/private{at}/*.rs'"),
            _ => format!("'*-{at}-[a-f]?.rs'"),
        });
        let names = names.collect::<Vec<_>>().join(", ");
        let record = format!("[fs: [deny: [`matching [under: `cwd ., names: [{names}]]]]]");
        lab.write(&format!("patterns-{count}.ral"), &record)
    };
    let (one, many) = (fragment(1)?, fragment(1000)?);
    for (tier, suffix) in TIERS {
        let flags = [
            &[tier][..],
            &[tier, "--extend", &one],
            &[tier, "--extend", &many],
        ];
        let searches = flags.map(|flags| {
            let search = lab.confined(flags, &["sh", "-c", "! grep -r text ."]);
            lab.in_tree("crowded", search)
        });
        let [none, one, many] = lab.medians_today(15, searches)?;
        let work = |policy| format!("`grep -r` over 16,000 empty files: {policy}{suffix}");
        compare(&work("one denied pattern"), one, "no pattern", none, None);
        compare(&work("1,000 patterns"), many, "one pattern", one, None);
    }
    Ok(())
}

/// Without namespaces, where each connection is both trapped and judged by the proxy.
pub(crate) fn requests_among_hosts(lab: &Lab) -> Result<()> {
    let port = serve(0)?;
    let requests = |count: usize| {
        let others = (1..count).map(|at| match at % 2 {
            0 => format!("`host h{at}.test, "),
            _ => format!("`host '*.h{at}.test', "),
        });
        let others: String = others.collect();
        let record = format!("[connect: [allow: [{others}`host 'site.test:{port}']]]");
        let hosts = lab.write(&format!("hosts-{count}.ral"), &record)?;
        let flags = [
            SUPERVISED,
            "--extend",
            &hosts,
            "--resolve=site.test=127.0.0.1",
        ];
        let urls = format!("site.test:{port}/[1-1000]");
        anyhow::Ok(lab.confined(&flags, &["curl", "-sSf", &urls]))
    };
    let [many, one] = lab.medians_today(9, [requests(1000)?, requests(1)?])?;
    let work = "1,000 requests: 1,000 hosts, without namespaces";
    compare(work, many, "one host", one, None);
    Ok(())
}

pub(crate) fn launches_with_limits_or_trust(lab: &Lab) -> Result<()> {
    let settings = lab.project.with_file_name("settings");
    for subcommand in ["init", "trust"] {
        timed(lab.firn([subcommand]).env("XDG_CONFIG_HOME", &settings))?;
    }
    let mut trusted = lab.confined(&[], TRUE);
    trusted.env("XDG_CONFIG_HOME", &settings);
    let limited = lab.confined(&["--timeout=1h", "--memory=4G", "--processes=512"], TRUE);
    let [default, trusted, limited] =
        lab.medians_today(201, [lab.confined(&[], TRUE), trusted, limited])?;
    for (work, time) in [
        ("Launch: a trusted profile", trusted),
        ("Launch: all three limits", limited),
    ] {
        compare(work, time, "the default profile", default, None);
    }
    Ok(())
}
