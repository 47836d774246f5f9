//! A download through the Managed network's proxy, beside the same one made directly.

use anyhow::Result;

use crate::lab::Lab;
use crate::row::compare;
use crate::server::serve;

const MEGABYTES: usize = 1000;

pub(crate) fn run(lab: &Lab) -> Result<()> {
    let port = serve(MEGABYTES)?;
    let (host, direct) = (format!("site.test:{port}"), format!("127.0.0.1:{port}"));
    let flags = ["--allow-host", &host, "--resolve", "site.test=127.0.0.1"];
    let [direct, request, tunnel] = lab.medians(
        9,
        [
            lab.command(["curl", "-sSf", "--noproxy", "*", &direct]),
            lab.confined(&flags, &["curl", "-sSf", &host]),
            lab.confined(&flags, &["curl", "-sSf", "--proxytunnel", &host]),
        ],
    )?;
    for (how, time) in [("HTTP", request), ("CONNECT", tunnel)] {
        let work = format!("A 1 GB download through the proxy, by {how}");
        compare(&work, time, "direct loopback", direct, Some(2.0));
    }
    Ok(())
}
