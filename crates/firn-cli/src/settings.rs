//! A layer's hosts, variables and secrets as lists of text, for `show` in both its forms.

use firn_grant::Origin;
use firn_grant::internal::authoring::Layer;

/// Each with its origin, if a fragment added it.
pub(crate) type Entries<'a> = Vec<(String, Option<&'a Origin>)>;

pub(crate) struct Row<'a> {
    /// Where a profile has it.
    pub(crate) keys: (&'static str, Option<&'static str>),
    pub(crate) label: &'static str,
    /// Whether an empty list says something.
    pub(crate) allows: bool,
    /// `None` for an allowance that the layer leaves open.
    pub(crate) entries: Option<Entries<'a>>,
}

pub(crate) fn rows(Layer { policy, .. }: &Layer) -> [Row<'_>; 6] {
    let (connects, environments) = (|| policy.connects(), || policy.environments());
    let secrets = || policy.secrets().map(|(it, added)| (it.to_string(), added));
    let is_managed = policy.writes_connect();
    let row = |keys, label, allows, entries| Row {
        keys,
        label,
        allows,
        entries,
    };
    [
        row(
            ("connect", Some("allow")),
            "connect",
            true,
            is_managed.then(|| listed(connects(), |it| &it.allow)),
        ),
        row(
            ("connect", Some("deny")),
            "deny net",
            false,
            Some(listed(connects(), |it| &it.deny)),
        ),
        row(
            ("connect", Some("publish")),
            "publish",
            false,
            is_managed.then(|| listed(connects(), |it| &it.publish)),
        ),
        row(
            ("env", Some("allow")),
            "env",
            true,
            policy
                .writes_env()
                .then(|| listed(environments(), |it| &it.allow)),
        ),
        row(
            ("env", Some("deny")),
            "deny env",
            false,
            Some(listed(environments(), |it| &it.deny)),
        ),
        row(
            ("secrets", None),
            "secrets",
            policy.hides_variables(),
            policy.lists_secrets().then(|| secrets().collect()),
        ),
    ]
}

fn listed<'a, Table: 'a, Item: ToString>(
    tables: impl Iterator<Item = (&'a Table, Option<&'a Origin>)>,
    list: fn(&Table) -> &Vec<Item>,
) -> Entries<'a> {
    let each = tables.map(|(table, added)| (list(table), added));
    each.flat_map(|(items, added)| items.iter().map(move |it| (it.to_string(), added)))
        .collect()
}
