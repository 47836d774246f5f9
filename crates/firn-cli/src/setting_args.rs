//! The flags for hosts, variables, secrets and limits. Unlike those for files, they choose no base.

use firn_grant::internal::enforcer::Limit;
use firn_grant::internal::network::{Endpoint, HostError, HostRule, Port, PortRange};
use firn_grant::internal::secrets::Secret;
use firn_host::Setting;
use firn_proxy::Pin;

#[derive(clap::Args, Debug)]
pub(crate) struct SettingArgs {
    /// Close the network but for this host; *.NAME covers subdomains; no port means 80 and 443
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<HostRule>,

    /// Forbid this host; on an open network, only ports 80 and 443 of public hosts stay open
    #[arg(long, value_name = "HOST[:PORT]")]
    deny_host: Vec<HostRule>,

    /// The address that firn's proxy uses for HOST
    #[arg(long, value_name = "HOST=ADDRESS")]
    pub(crate) resolve: Vec<Pin>,

    /// Close the network but for this port, or range of ports, of the host's loopback
    #[arg(long, value_name = "N|A-B")]
    allow_port: Vec<PortRange>,

    /// Close the network, and let the host reach this port inside
    #[arg(long, value_name = "N")]
    publish: Vec<Port>,

    /// Pass a variable although it looks like a credential
    #[arg(long, value_name = "NAME", value_parser = variable_name)]
    pub(crate) keep_env: Vec<String>,

    /// Give programs a stand-in for this variable, which becomes its value on the way to these hosts
    #[arg(long, value_name = "NAME=HOST[:PORT][,…]", value_parser = sealed)]
    seal: Vec<Secret>,

    /// Let git use your login for this host over HTTPS, without seeing it
    #[arg(long, value_name = "HOST[:PORT]", value_parser = |word: &str| login(word, Secret::GitLogin))]
    git_login: Vec<Secret>,

    /// Let ssh log in to this host, and to no other, through your agent
    #[arg(long, value_name = "HOST[:PORT]", value_parser = |word: &str| login(word, Secret::Ssh))]
    ssh: Vec<Secret>,

    /// Let git sign commits, and nothing else, through your ssh agent
    #[arg(long)]
    git_signing: bool,

    /// Withhold a variable; * stands for any text
    #[arg(long, value_name = "NAME", value_parser = variable_name)]
    drop_env: Vec<String>,

    /// End the run after this time, with status 124: seconds, or a number with s, m or h
    #[arg(long, value_name = "TIME", value_parser = time)]
    timeout: Vec<Limit>,

    /// End the run if all its processes together use more than this, such as 512M or 4G
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    memory: Vec<Limit>,

    /// Let the run have this many processes and threads at once
    #[arg(long, value_name = "N", value_parser = processes)]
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
