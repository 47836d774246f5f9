use firn_grant::internal::schema::{GRANT, Holds, Payload, Table, Vocabulary};

use crate::{accepted, profile, refusal, script};

fn members(vocabulary: Vocabulary) -> Vec<String> {
    let spell = |(tag, payload)| match payload {
        Payload::None => vec![format!("`{tag}")],
        Payload::Scalar(kind) => vec![format!("`{tag} {}", kind.example())],
        Payload::Record(table) => vec![format!("`{tag} {}", everything(table))],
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
        Holds::Scalar(kind) => format!("{}: {}", field.key, kind.example()),
        Holds::Scalars(kind) => format!("{}: [{}]", field.key, kind.example()),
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
        "let g = {grant}; grant [fs: $g[fs], exec: $g[exec], net: $g[net], shell: $g[shell], connect: $g[connect], env: $g[env], secrets: $g[secrets], limits: $g[limits]] {{ ls }}"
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
        (
            "[fs: [read: [`matching [under: `cwd ., names: [x]]]]]",
            "belongs in deny or readonly",
        ),
        (
            "[fs: [deny: [`matching [names: [x]]]]]",
            "needs the key `under`",
        ),
        (
            "[fs: [deny: [`matching [under: `cwd ., nmaes: [x]]]]]",
            "did you mean `names`",
        ),
        (
            "[fs: [deny: [`matching [under: `cwd ., names: x]]]]",
            "names is a list",
        ),
        ("[fs: [deny: [`matching x]]]", "`matching takes a record"),
        ("[connect: [allow: [`hots a.test]]]", "did you mean `host"),
        ("[connect: [allow: [`port x]]]", "`port 5432"),
        (
            "[connect: [allow: [`ports [from: 1]]]]",
            "needs the key `to`",
        ),
        ("[connect: [publish: [x]]]", "publish: [3000]"),
        ("[env: [allow: [1]]]", "a variable's name"),
        ("[secrets: [`plian A]]", "did you mean `plain"),
        ("[limits: [second: 1]]", "did you mean `seconds`"),
        ("[limits: [memory: 512]]", "memory: 4G"),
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

#[test]
fn a_written_value_that_could_never_load_is_refused() {
    for (record, expected) in [
        (
            "[fs: [deny: [`matching [under: `cwd ., names: ['[a']]]]]",
            "never closed",
        ),
        (
            "[connect: [allow: [`host 'https://a.test']]]",
            "only its host",
        ),
        ("[connect: [allow: [`port 65536]]]", "from 1 to 65535"),
        ("[env: [deny: ['A=b']]]", "the name alone"),
        ("[limits: [memory: 4X]]", "512M or 4G"),
        ("[limits: [seconds: 0]]", "more than 0"),
        ("[limits: [processes: 1.5]]", "a whole number"),
    ] {
        let report = refusal(script(&format!("grant {record} {{ ls }}")));
        assert!(report.contains(expected), "{report}");
    }
}

#[test]
fn a_case_written_for_the_first_release_needs_no_new_arms() {
    let tags = "absolute cwd home tempdir gitdir gitcommon xdg-config xdg-data xdg-cache xdg-state xdg-bin";
    let arms = Vec::from_iter(
        tags.split(' ')
            .map(|tag| format!("`{tag}: {{ |p| echo $p }}")),
    );
    let arms = arms.join(", ");
    accepted(&format!(
        "let f = {{ |place| case $place [{arms}]; grant [fs: [deny: [$place]]] {{ ls }} }}"
    ));
}

#[test]
fn only_a_profiles_own_value_may_gain_keys() {
    let base = "let base = [fs: [read: []]]";
    profile(&format!(
        "{base}; return [...$base, limits: [seconds: 1], fs: [write: []]]"
    ))
    .unwrap();
    let misspelled = profile(&format!("{base}; return [...$base, limit: [seconds: 1]]"));
    assert!(refusal(misspelled).contains("did you mean `limits`"));
    let elsewhere = profile(&format!(
        "{base}; let more = [...$base, net: `offline]; return $more"
    ));
    assert!(refusal(elsewhere).contains("adds none"));
}

#[test]
fn a_grant_that_is_a_value_is_checked_wherever_its_type_is_known() {
    let under = "let under = { |policy body| grant $policy $body }\n";
    let uses = [
        "let p = @; grant $p { ls }",
        "let make = { return @ }; grant !{make} { ls }",
        "let p = @; grant [...$p, shell: []] { ls }",
        "under @ { ls }",
        "let p = @; let step = under $p; step { ls }",
        "let twice = { |p| under $p { ls }; under $p { ls } }; twice @",
        "let lib = [under: $under]; $lib[under] @ { ls }",
        "for [@] { |p| under $p { ls } }",
        "let first = { |r| grant $r[policy] { ls } }; first [policy: @]",
        "let peek = { |p| echo $p[fs]; grant $p { ls } }; peek @",
    ];
    for code in uses {
        let with = |record| script(&format!("{under}{}", code.replace('@', record)));
        with("[fs: [read: [`cwd .]], net: `offline]").unwrap_or_else(|error| panic!("{error}"));
        for (record, expected) in [
            ("[fs: [read: []], nett: `offline]", "did you mean `net`"),
            ("[fs: [read: [`cwdd .]]]", "did you mean `cwd"),
        ] {
            let report = refusal(with(record));
            assert!(report.contains(expected), "{code}\n{report}");
        }
    }
    accepted(&format!(
        "{under}under [] {{ ls }}; under [net: `offline] {{ ls }}; under [shell: []] {{ ls }}"
    ));
    let report = refusal(script(&format!("{under}under [nett: `offline] {{ ls }}")));
    assert!(report.contains("s.ral:2:8"), "{report}");
}

#[test]
fn a_table_that_a_function_takes_gets_a_warning() {
    for (code, warnings) in [
        (
            "let f = { |t| grant [fs: $t] { ls } }; f [reed: []] ? echo caught",
            1,
        ),
        (
            "let f = { |w| grant [fs: [write: $w]] { ls } }; f [`cwdd .]",
            1,
        ),
        (
            "let f = { |w| grant [fs: [write: $w]] { ls } }; f [`cwd .]; f []",
            0,
        ),
    ] {
        let script = accepted(code);
        assert_eq!(script.warnings().len(), warnings, "{code}");
        assert!(
            script
                .warnings()
                .iter()
                .all(|it| it.to_string().contains("did you mean"))
        );
    }
}

#[test]
fn what_is_no_grant_does_not_pass_for_one_that_restricts_nothing() {
    let files = [(
        "p.ral",
        "let fs = [read: []]\nreturn [fs: $fs, net: `offline]",
    )];
    for (code, expected) in [
        (
            "let f = { |c| if $c { [net: `offline] } else { () } }; grant !{f true} { ls }",
            "gives no grant",
        ),
        (
            "let f = { let p = [net: `offline] }; grant !{f} { ls }",
            "gives no grant",
        ),
        ("let m = use p.ral; grant $m { ls }", "[profile]"),
        (
            "let m = use p.ral; grant [...$m, shell: []] { ls }",
            "[profile]",
        ),
        (
            "let m = use p.ral; let f = { |p| grant $p { ls } }; f $m",
            "[profile]",
        ),
    ] {
        let source = firn_lang::Source::new("s.ral", code);
        let report = refusal(firn_lang::check_script(source, &mut crate::Files(&files)));
        assert!(report.contains(expected), "{code}\n{report}");
    }
}
