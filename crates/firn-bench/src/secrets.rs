//! What a sealed secret adds to a launch, to a request and to a download.

use std::process::Command;

use anyhow::Result;

use crate::lab::Lab;
use crate::launch::TRUE;
use crate::measure::usage;
use crate::row::{absolute, compare};
use crate::tls_server;

const MEGABYTES: usize = 1000;
const REQUESTS: usize = 2000;

pub(crate) fn run(lab: &Lab) -> Result<()> {
    let (port, authority) = tls_server::serve()?;
    let authority = lab.write("authority.crt", &authority)?;
    let seal = format!("--seal=API_TOKEN=site.test:{port}");
    let flags = [&*seal, "--resolve=site.test=127.0.0.1"];
    let with_secret = |mut command: Command| {
        command.env("API_TOKEN", "dummy-0123456789abcdefghijklmnopqrstuvwxyz");
        command.env("CURL_CA_BUNDLE", &authority);
        command
    };

    for (tier, name) in [("envelope", ""), ("supervised", ", without namespaces")] {
        let launch = |more: &[&str]| {
            with_secret(lab.confined(&[&["--enforcer", tier], more].concat(), TRUE))
        };
        let [default, sealed] = lab.medians_today(301, [launch(&[]), launch(&flags)])?;
        compare(
            &format!("Launch with a sealed secret{name}"),
            sealed,
            "no secret",
            default,
            Some(1.3),
        );
    }

    let both = |options: &str, path: &str| {
        let curl = format!(
            "curl -sSf {options} -H \"Authorization: Bearer $API_TOKEN\" https://site.test:{port}/{path}"
        );
        let direct = format!("{curl} --noproxy '*' --resolve site.test:{port}:127.0.0.1");
        [
            lab.command(["sh", "-c", &direct]),
            lab.confined(&flags, &["sh", "-c", &curl]),
        ]
        .map(with_secret)
    };
    for (version, name) in [("--http1.1", "HTTP/1.1"), ("--http2", "HTTP/2")] {
        let [direct, sealed] = lab.medians_today(9, both(version, &MEGABYTES.to_string()))?;
        compare(
            &format!("A 1 GB download from a sealed host, by {name}"),
            sealed,
            "direct TLS",
            direct,
            Some(2.5),
        );
    }
    for megabytes in [MEGABYTES / 10, MEGABYTES] {
        let [_, sealed] = both("--http2", &megabytes.to_string());
        absolute(
            &format!("Peak memory in a sealed download of {megabytes} MB"),
            usage(&sealed)?.memory,
            "MB",
            40.0,
        );
    }
    let [direct, sealed] = lab.medians_today(9, both("--http1.1", &format!("0?[1-{REQUESTS}]")))?;
    compare(
        &format!("{REQUESTS} requests in turn to a sealed host, with the launch"),
        sealed,
        "direct TLS",
        direct,
        None,
    );
    Ok(())
}
