//! The lists of places that the built-in bases take from the tools' facts.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use firn_grant::internal::authoring::Place;
use firn_grant::{Data, FreezeCtx, GrantStack};

use crate::account::Account;
use crate::ecosystems::{ECOSYSTEMS, facts};
use crate::fact::Fact;
use crate::own_place;
use crate::public_files::Public;
use crate::spot::{Located, Spot};

/// The map that `tool-places` gives. A file that `reader` may not read counts as absent.
pub fn tool_places(ctx: &FreezeCtx, reader: &GrantStack) -> Data {
    let account = Account::new(ctx, reader);
    let mut lists = Lists::default();
    let mut map = BTreeMap::new();
    for ecosystem in ECOSYSTEMS {
        let known = lists.caches.len();
        for fact in ecosystem.tools.iter().copied().flatten() {
            lists.add(fact, &account);
        }
        map.insert(
            format!("{}-caches", ecosystem.name),
            data(&lists.caches[known..]),
        );
    }
    let named = [
        ("own", vec![own_place::of_project(&account)]),
        ("caches", lists.caches),
        ("settings", lists.settings),
        ("toolchains", lists.toolchains),
        ("installed", lists.installed),
        ("programs", lists.programs),
        ("credentials", lists.credentials),
        ("obeyed", lists.obeyed),
    ];
    map.extend(named.map(|(name, places)| (name.to_owned(), data(&places))));
    Data::Record(map)
}

fn data(places: &[Place]) -> Data {
    Data::list(places.iter().map(Place::to_data))
}

#[derive(Default)]
struct Lists {
    caches: Vec<Place>,
    settings: Vec<Place>,
    toolchains: Vec<Place>,
    installed: Vec<Place>,
    programs: Vec<Place>,
    credentials: Vec<Place>,
    obeyed: Vec<Place>,
    /// Several variables and settings often name one bundle.
    examined: BTreeSet<PathBuf>,
}

impl Lists {
    fn add(&mut self, fact: &Fact, account: &Account) {
        let allowed = |spot: &Spot| {
            let places = spot.current(account).into_iter();
            places.filter_map(|it| vetted(it, account))
        };
        let path = |place: &Place| account.path_of(place).unwrap_or_default();
        let places = |all: Vec<Located>| all.into_iter().map(|it| it.place);
        match fact {
            Fact::Cache(spot) => self.caches.extend(allowed(spot)),
            // A variable that should name a file must not open a directory, or `/dev/null`.
            Fact::Reads(spot) if spot.is_only_named() => {
                self.settings
                    .extend(allowed(spot).filter(|it| path(it).is_file()));
            }
            Fact::Reads(spot) => self.settings.extend(allowed(spot)),
            Fact::Toolchain(spot) => self.toolchains.extend(allowed(spot)),
            Fact::Copied(spot) => self.settings.extend(allowed(&spot.if_present())),
            Fact::ReadsIf(spot, test) => {
                let passes = |it: &Place| each_text_passes(&path(it), *test, account);
                self.settings.extend(allowed(spot).filter(passes));
            }
            Fact::Runs(spot) => self.programs.extend(allowed(spot)),
            Fact::Installed(spot, _) => self.installed.extend(allowed(&spot.if_present())),
            Fact::Credentials(spot) => self.credentials.extend(places(spot.every(account))),
            Fact::Obeys(spot) => {
                // A tool's directory that the user has moved into the project is the project's.
                let mut all = spot.current(account);
                all.retain(|it| !it.is_chosen || !account.is_in_project(&path(&it.place)));
                self.obeyed.extend(places(all));
            }
            Fact::NamedByVariables(kind, names) => {
                let values = names.iter().filter_map(|it| account.variable(it));
                self.add_public(*kind, values.flat_map(env::split_paths), account);
            }
            Fact::CertificatesIn(..) | Fact::CertificatesAt(_) => {
                let named = fact.certificates(account).into_iter();
                self.add_public(Public::Certificates, named, account);
            }
            Fact::TrustsOnly(_)
            | Fact::TrustsInstead(_)
            | Fact::TrustsAlso(_)
            | Fact::TrustsBySetting(_)
            | Fact::StandIn(..)
            | Fact::CommonStandIn(..)
            | Fact::BlankFile(..)
            | Fact::Linked(_)
            | Fact::Sets(..)
            | Fact::OnlyIf(_)
            | Fact::Mirrors(_) => {}
        }
    }

    fn add_public(
        &mut self,
        kind: Public,
        named: impl Iterator<Item = PathBuf>,
        account: &Account,
    ) {
        for path in named {
            // The project is readable as it is, and a command could change it after this look.
            if path.starts_with(account.project_root()) || !self.examined.insert(path.clone()) {
                continue;
            }
            let files = kind.at(&path, account);
            let files = files
                .iter()
                .filter_map(|it| vetted(Located::chosen(it)?, account));
            self.settings.extend(files);
        }
    }
}

/// What a variable or a setting chose, or moved into the project, is not home, and is not reached
/// through a link that a confined command could have made.
fn vetted(Located { place, is_chosen }: Located, account: &Account) -> Option<Place> {
    if !is_chosen && !account.project_holds_anchor(place.anchor) {
        return Some(place);
    }
    let frozen = account.ctx.frozen(&place)?;
    let is_planted = frozen
        .links()
        .iter()
        .any(|link| may_be_written(&link.path, account));
    let is_sound = !is_planted && !account.holds_home(frozen.real());
    is_sound.then_some(place)
}

fn may_be_written(real: &Path, account: &Account) -> bool {
    let caches = facts().flat_map(|fact| match fact {
        Fact::Cache(spot) => spot.current(account),
        _ => Vec::new(),
    });
    let mut places = caches
        .map(|it| it.place)
        .chain(own_place::of_every_project());
    account.is_in_project(real)
        || places.any(|it| {
            account
                .ctx
                .frozen(&it)
                .is_some_and(|it| real.starts_with(it.real()))
        })
}

/// Whether it is a file whose text passes, or a directory of only such files.
fn each_text_passes(path: &Path, test: fn(&str) -> bool, account: &Account) -> bool {
    let passes = |file: &Path| account.text(file).is_some_and(|text| test(&text));
    match path.metadata() {
        Ok(found) if found.is_dir() => {
            // The reader may be shown fewer names than there are.
            let files = path.read_dir().map(Iterator::flatten);
            files.is_ok_and(|mut files| files.all(|it| passes(&it.path())))
        }
        Ok(_) => passes(path),
        Err(_) => false,
    }
}
