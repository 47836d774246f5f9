//! How the agent reaches its provider: the keys, logins and gateways that this user has.

use firn_grant::FreezeCtx;
use serde_json::Value;

use super::address::Address;
use super::knowledge::{Agent, Gateway, Provider};
use super::settings::{Entry, mentions, text_of, toml_entries};
use super::user_flags::{Flag, UserFlags};

#[derive(Default)]
pub(super) struct Access {
    pub(super) flags: Vec<Flag>,
    /// The variables that are passed for the agent alone.
    pub(super) keys: Vec<String>,
    pub(super) has_login: bool,
    /// It may need no key.
    pub(super) has_gateway: bool,
    pub(super) warnings: Vec<String>,
}

struct Search<'a> {
    agent: &'a Agent,
    user: &'a UserFlags,
    ctx: &'a FreezeCtx,
    found: Access,
}

impl Access {
    pub(super) fn find(agent: &Agent, user: &UserFlags, ctx: &FreezeCtx) -> Result<Self, String> {
        let mut search = Search {
            agent,
            user,
            ctx,
            found: Self::default(),
        };
        for provider in &agent.providers {
            search.add_provider(provider)?;
        }
        search.add_files();
        search.allow(&agent.hosts);
        Ok(search.found)
    }
}

impl Search<'_> {
    fn is_set(&self, variable: &str) -> bool {
        self.ctx.var(variable).is_some_and(|it| !it.is_empty()) && !self.user.drops(variable)
    }

    fn allow(&mut self, hosts: &[String]) {
        let flags = hosts.iter().map(|host| Flag::with("allow-host", host));
        self.found.flags.extend(flags);
    }

    fn open(&mut self, gateways: &[Address]) {
        self.found.has_gateway |= !gateways.is_empty();
        let flags = gateways.iter().map(Address::opening);
        self.found.flags.extend(flags);
    }

    fn add_provider(&mut self, provider: &Provider) -> Result<(), String> {
        let bases = provider.bases.iter().filter(|name| self.is_set(name));
        let bases = bases.map(|name| self.base(name));
        let bases = bases.collect::<Result<Vec<_>, _>>()?;
        self.open(&bases);
        for key in &provider.keys {
            if !self.is_set(key) || self.is_declined(key) {
                continue;
            }
            let own_hosts = if bases.is_empty() {
                &*provider.hosts
            } else {
                &[]
            };
            if !self.user.passes(key) {
                self.add_key(key, own_hosts, &bases);
            }
            self.allow(own_hosts);
        }
        Ok(())
    }

    /// The message leaves out the value, which may hold a password.
    fn base(&self, variable: &str) -> Result<Address, String> {
        let url = self.ctx.var(variable).and_then(|url| url.to_str());
        url.and_then(Address::of).ok_or_else(|| {
            format!("{variable} names no host; set it to a URL such as https://gateway.example.org/v1, or unset it")
        })
    }

    fn add_key(&mut self, key: &String, hosts: &[String], bases: &[Address]) {
        let settings = self
            .agent
            .gateways
            .iter()
            .filter(|it| it.keys.contains(key));
        let saved = settings.flat_map(addresses_in);
        let saved: Vec<_> = saved.collect();
        let gateways = || bases.iter().chain(&saved);
        let flag = match gateways().find(|gateway| !gateway.has_tls) {
            Some(plain) => {
                self.found.warnings.push(format!(
                    "{key} is not sealed, as the gateway at {} has no TLS; {} holds its value",
                    plain.host(),
                    self.agent.title
                ));
                Flag::with("keep-env", key)
            }
            None => {
                let hosts = hosts.iter().cloned().chain(gateways().map(Address::host));
                Flag::with("seal", format!("{key}={}", Vec::from_iter(hosts).join(",")))
            }
        };
        self.found.flags.push(flag);
        self.found.keys.push(key.clone());
    }

    /// The agent would not know a stand-in for the key that its user has turned down.
    fn is_declined(&self, key: &str) -> bool {
        let lists = self.agent.declined.iter().filter(|it| it.key == key);
        let mut lists = lists.filter_map(|it| {
            let mut saved: Value = serde_json::from_str(&text_of(&it.file)).ok()?;
            serde_json::from_value::<Vec<String>>(saved.pointer_mut(&it.pointer)?.take()).ok()
        });
        let value = self.ctx.var(key).unwrap_or_default().as_encoded_bytes();
        let is_its_end = |end: &String| !end.is_empty() && value.ends_with(end.as_bytes());
        self.has_login() && lists.any(|ends| ends.iter().any(is_its_end))
    }

    fn has_login(&self) -> bool {
        let mut logins = self.agent.logins.iter();
        logins.any(|it| mentions(&it.file, &it.mentions))
    }

    fn add_files(&mut self) {
        for login in &self.agent.logins {
            if mentions(&login.file, &login.mentions) {
                self.found.has_login = true;
                self.allow(&login.hosts);
            }
        }
        for gateway in &self.agent.gateways {
            self.open(&addresses_in(gateway));
        }
    }
}

fn addresses_in(gateway: &Gateway) -> Vec<Address> {
    let Some(entries) = toml_entries(&gateway.file) else {
        return Address::all_of(&gateway.setting, &text_of(&gateway.file));
    };
    let is_wanted = |entry: &&Entry| {
        let has_mark = |other: &Entry| other.value == gateway.beside && other.is_beside(entry);
        entry.path.last() == Some(&gateway.setting)
            && (gateway.beside.is_empty() || entries.iter().any(has_mark))
    };
    let urls = entries.iter().filter(is_wanted);
    urls.filter_map(|entry| Address::of(&entry.value)).collect()
}
