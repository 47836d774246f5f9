use firn_grant::internal::schema::{GRANT, Holds, Payload, Table, Vocabulary};

use crate::{accepted, profile, refusal, script};

fn members(vocabulary: Vocabulary) -> Vec<String> {
    let spell = |(tag, payload)| match payload {
        Payload::None => vec![format!("`{tag}")],
        Payload::String => vec![format!("`{tag} x")],
        Payload::Tag(inner) => members(inner)
            .iter()
            .map(|inner| format!("`{tag} {inner}"))
            .collect(),
    };
    vocabulary.tags().into_iter().flat_map(spell).collect()
}

fn everything(table: &Table) -> String {
    let fields = table.fields.iter().map(|field| match field.holds {
        Holds::Table(inner) => format!("{}: {}", field.key, everything(inner)),
        Holds::List(vocabulary) => format!("{}: [{}]", field.key, members(vocabulary).join(", ")),
        Holds::One(vocabulary) => format!("{}: {}", field.key, members(vocabulary)[0]),
    });
    format!("[{}]", fields.collect::<Vec<_>>().join(", "))
}

#[test]
fn the_whole_schema_is_accepted_written_or_computed() {
    let grant = everything(&GRANT);
    profile(&format!("return {grant}")).unwrap();
    profile(&format!("let g = {grant}; return $g")).unwrap();
    profile("return ()").unwrap();
    accepted(&format!("grant {grant} {{ ls }}"));
    accepted(&format!(
        "let g = {grant}; grant [fs: $g[fs], exec: $g[exec], net: $g[net], shell: $g[shell]] {{ ls }}"
    ));
}

#[test]
fn a_computed_value_follows_the_rules_of_a_written_one() {
    for (record, expected) in [
        ("[exce: [allow: []]]", "did you mean `exec`"),
        ("[fs: [wirte: []]]", "did you mean `write`"),
        ("[fs: [read: [`cwdd x]]]", "did you mean `cwd"),
        ("[fs: [read: [`cwd]]]", "`cwd ."),
        ("[fs: [read: [x]]]", "is not a place"),
        ("[fs: [read: `cwd x]]", "read is a list"),
        ("[exec: [allow: [`path]]]", "`dir `path"),
        ("[exec: [allow: [`dir `sytem]]]", "`system"),
        ("[exec: ()]", "exec: [allow: []]"),
        ("[exec: [:]]", "exec: [allow: []]"),
        ("[net: true]", "`offline"),
        ("[shell: [`chdir x]]", "takes no payload"),
    ] {
        for result in [
            profile(&format!("return {record}")),
            profile(&format!("let g = {record}; return $g")),
            script(&format!("grant {record} {{ ls }}")),
        ] {
            let report = refusal(result);
            assert!(report.contains(expected), "{report}");
        }
    }
}

#[test]
fn a_table_is_judged_by_its_final_type() {
    let text = "let f = { |t| grant [fs: $t] { ls }; echo $t[wirte] }";
    assert!(refusal(script(text)).contains("did you mean `write`"));
}

#[test]
fn a_table_constrains_nothing_but_a_shaped_key_does() {
    accepted("let f = { |t| grant [fs: $t] { ls } }; f [wirte: []]");
    accepted(
        "let places = [`cwd a]; grant [fs: [read: $places], exec: [allow: [`name x, ...$places]]] { ls }",
    );
    let report = refusal(script("let f = { |v| grant [net: $v] { ls } }; f `ofline"));
    assert!(report.contains("did you mean `offline"), "{report}");
}

#[test]
fn a_derived_profile_may_replace_a_table_with_one_of_other_keys() {
    profile(
        "let base = [fs: [read: []]]; return [...$base, fs: [write: [...!{git-triggers}, `cwd .]]]",
    )
    .unwrap();
}
