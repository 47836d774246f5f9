//! The flags for hosts, variables, secrets and limits. Unlike those for files, they choose no base.

use firn_grant::internal::enforcer::Limit;
use firn_grant::internal::network::{Endpoint, HostError, HostRule, Port, PortRange};
use firn_grant::internal::secrets::Secret;
use firn_host::Setting;
use firn_proxy::Pin;

use crate::help::heading::{CREDENTIALS, LIMITS, NETWORK};

#[derive(clap::Args, Debug)]
pub(crate) struct SettingArgs {
    /// Permit this host (ports 80 and 443 by default; *.NAME for subdomains), and block the rest
    #[arg(long, value_name = "HOST[:PORT]", help_heading = NETWORK)]
    allow_host: Vec<HostRule>,

    /// Forbid this host; an open network is then limited to ports 80 and 443 of public hosts
    #[arg(long, value_name = "HOST[:PORT]", help_heading = NETWORK)]
    deny_host: Vec<HostRule>,

    /// Make firn's proxy connect to ADDRESS when a program asks for HOST
    #[arg(long, value_name = "HOST=ADDRESS", help_heading = NETWORK)]
    pub(crate) resolve: Vec<Pin>,

    /// Permit this port, or range of ports, on your machine's localhost, and block the rest
    #[arg(long, value_name = "N|A-B", help_heading = NETWORK)]
    allow_port: Vec<PortRange>,

    /// Let your machine reach a server on this port in the sandbox, and block the rest
    #[arg(long, value_name = "N", help_heading = NETWORK)]
    publish: Vec<Port>,

    /// Pass this variable to programs, although its name looks like a credential's
    #[arg(long, value_name = "NAME", value_parser = variable_name, help_heading = CREDENTIALS)]
    pub(crate) keep_env: Vec<String>,

    /// Give programs a fake value of NAME; firn puts the real one in their requests to these hosts
    #[arg(long, value_name = "NAME=HOST[:PORT][,…]", value_parser = sealed, help_heading = CREDENTIALS)]
    seal: Vec<Secret>,

    /// Let git log in to this host over HTTPS, without seeing your password
    #[arg(long, value_name = "HOST[:PORT]", value_parser = |word: &str| login(word, Secret::GitLogin), help_heading = CREDENTIALS)]
    git_login: Vec<Secret>,

    /// Let ssh use your ssh agent to log in to this host, and to no other
    #[arg(long, value_name = "HOST[:PORT]", value_parser = |word: &str| login(word, Secret::Ssh), help_heading = CREDENTIALS)]
    ssh: Vec<Secret>,

    /// Let git use your ssh agent to sign commits, and for nothing else
    #[arg(long, help_heading = CREDENTIALS)]
    git_signing: bool,

    /// Hide this variable from programs; a * in NAME matches any text
    #[arg(long, value_name = "NAME", value_parser = variable_name, help_heading = CREDENTIALS)]
    drop_env: Vec<String>,

    /// End the run with status 124 after this time, such as 90 (seconds), 10m or 2h
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = LIMITS)]
    timeout: Vec<Limit>,

    /// End the run if its processes together use more memory than this, such as 512M or 4G
    #[arg(long, value_name = "SIZE", value_parser = memory, help_heading = LIMITS)]
    memory: Vec<Limit>,

    /// Let the run have at most this many processes and threads at once
    #[arg(long, value_name = "N", value_parser = processes, help_heading = LIMITS)]
    processes: Vec<Limit>,
}

impl SettingArgs {
    /// All but the kept variables and the pins, which travel apart.
    pub(crate) fn settings(&self) -> Vec<Setting> {
        let hosts = self.allow_host.iter().cloned().map(Endpoint::Host);
        let ports = self.allow_port.iter().copied().map(Endpoint::Ports);
        let limits = [&self.timeout, &self.memory, &self.processes];
        let secrets = [&self.seal, &self.git_login, &self.ssh]
            .into_iter()
            .flatten()
            .cloned();
        let secrets = secrets.chain(self.git_signing.then_some(Secret::GitSigning));
        (hosts.chain(ports).map(Setting::Allow))
            .chain(secrets.map(Setting::Secret))
            .chain(self.deny_host.iter().cloned().map(Setting::Deny))
            .chain(self.publish.iter().copied().map(Setting::Publish))
            .chain(self.drop_env.iter().cloned().map(Setting::Drop))
            .chain(limits.into_iter().flatten().copied().map(Setting::Limit))
            .collect()
    }
}

pub(crate) fn variable_name(word: &str) -> Result<String, &'static str> {
    if word.is_empty() || word.contains('=') {
        return Err("give the variable's name alone; its value comes from firn's environment");
    }
    Ok(word.into())
}

fn sealed(word: &str) -> Result<Secret, String> {
    Secret::read_sealed(word).map_err(|complaint| complaint.to_string())
}

fn login(word: &str, entry: fn(HostRule) -> Secret) -> Result<Secret, String> {
    let host = word.parse().map_err(|error: HostError| error.to_string())?;
    entry(host)
        .checked()
        .map_err(|complaint| complaint.to_string())
}

pub(crate) fn time(word: &str) -> Result<Limit, String> {
    Limit::read("seconds", word).map_err(|complaint| complaint.to_string())
}

pub(crate) fn memory(word: &str) -> Result<Limit, String> {
    Limit::read("memory", word).map_err(|complaint| complaint.to_string())
}

pub(crate) fn processes(word: &str) -> Result<Limit, String> {
    Limit::read("processes", word).map_err(|complaint| complaint.to_string())
}
