//! What completion takes the word at the cursor for.

use firn_grant::internal::schema::{FS, GRANT, Vocabulary};
use firn_lang::spot::Wanted::*;
use firn_lang::spot::{Wanted, Word, find, tokens};
use firn_lang::{NoModules, Purpose, Source, examine};
use proptest::prelude::*;
use strum::VariantArray;

use crate::limits::TOKENS;

#[test]
fn the_text_before_the_cursor_says_what_is_wanted() {
    let tag = |vocabulary| Tag(vec![vocabulary]);
    for (line, wanted, typed) in [
        ("", Command, ""),
        ("ls | gr", Command, "gr"),
        ("a ? b; let x = ca", Command, "ca"),
        ("for $xs { |x| ec", Command, "ec"),
        ("echo !{cw", Command, "cw"),
        ("echo \"a $b[c] !{cw", Command, "cw"),
        ("echo \"a $b c\" #'it's'#; if ex", Command, "ex"),
        ("{ echo [a }\nec", Command, "ec"),
        ("if not ex", Command, "ex"),
        ("if $a { } elsif not ex", Command, "ex"),
        ("echo not ex", Path, "ex"),
        ("ls\n  | from-j", Command, "from-j"),
        ("{\n ls\n | from-j", Command, "from-j"),
        ("{\n |a", NewName, "a"),
        ("grant [fs: [read: [`cwd .]\nec", Command, "ec"),
        ("let f = {\n  let a = [1,\n  let b = le", Command, "le"),
        ("echo $[1 +\nlet b = le", Command, "le"),
        ("let a = [\nb,\nc", Path, "c"),
        (
            "grant [\nfs: [read: []],\nne",
            Key(Word::keys_of(&GRANT)),
            "ne",
        ),
        ("step a [ne", KeyOrPath(Word::keys_of(&GRANT)), "ne"),
        ("let v = step [fs: [", Key(Word::keys_of(&FS)), ""),
        ("$lib[step] [net: `", tag(Vocabulary::Net), ""),
        ("return [...$q, ", KeyOrPath(Word::keys_of(&GRANT)), ""),
        ("let p = [a, ", Path, ""),
        ("for [", Path, ""),
        ("^ec", Program, "ec"),
        ("./scr", Path, "./scr"),
        ("echo !{cwd} 'a | b' \"\\\"\" é", Path, "é"),
        ("cat <'my fi", Path, "my fi"),
        ("cat \"my fi", Path, "my fi"),
        ("cd sr", Directory, "sr"),
        ("echo $[1 + $na", Variable, "na"),
        ("echo \"hi $na", Variable, "na"),
        ("echo \"$(na", Variable, "na"),
        ("echo \"$lib[a][b", Member(vec!["lib", "a"]), "b"),
        ("let na", NewName, "na"),
        ("{ |a b", NewName, "b"),
        ("ls # no", Nothing, "# no"),
        ("grant [ex", Key(Word::keys_of(&GRANT)), "ex"),
        (
            "grant [net: `offline, fs: [read: [], wr",
            Key(Word::keys_of(&FS)),
            "wr",
        ),
        ("return [ex", KeyOrPath(Word::keys_of(&GRANT)), "ex"),
        ("return [...$base, fs: [", Key(Word::keys_of(&FS)), ""),
        ("let p = [net: `offline, ", Key(Word::keys_of(&GRANT)), ""),
        ("let p = [read: [], ", Key(Word::keys_of(&FS)), ""),
        ("let p = [port: 1, ", Path, ""),
        ("grant [net: `", tag(Vocabulary::Net), ""),
        ("grant [net: of", UnmarkedTag(vec![Vocabulary::Net]), "of"),
        (
            "grant [fs: [deny: [`cwd a,\n `xdg",
            tag(Vocabulary::Exclusion),
            "xdg",
        ),
        (
            "grant [fs: [deny: [`matching [under: `",
            tag(Vocabulary::Place),
            "",
        ),
        (
            "grant [fs: [read: [...$a, ...[`",
            tag(Vocabulary::Place),
            "",
        ),
        ("grant [exec: [deny: [`n", tag(Vocabulary::ExecTarget), "n"),
        (
            "grant [exec: [allow: [`dir `sy",
            tag(Vocabulary::DirTarget),
            "sy",
        ),
        ("let p = [exec: [allow: [`name gi", Program, "gi"),
        ("let p = [write: [`", tag(Vocabulary::Place), ""),
        ("let places = [`c", Tag(Vocabulary::VARIANTS.to_vec()), "c"),
    ] {
        let spot = find(line, line.len());
        assert_eq!((spot.wanted, spot.typed), (wanted, typed), "{line}");
    }
}

#[test]
fn unfinished_text_still_binds_names() {
    let text = "let [a, ...b] = x\n{ |gone| }\nlet [key: c] = y\nlet d = [!{try { |e _| let f = $";
    assert_eq!(find(text, text.len()).bound, ["a", "b", "c", "d", "e"]);
}

#[test]
fn every_word_has_its_help() {
    let mut wanted = vec![Command];
    for text in ["", "exec: [", "fs: [", "connect: [", "env: [", "limits: ["] {
        let text = format!("grant [{text}");
        if let Key(keys) = find(&text, text.len()).wanted {
            wanted.push(Key(keys));
        }
    }
    assert_eq!(wanted.len(), 7);
    wanted.extend(Vocabulary::VARIANTS.iter().map(|it| Tag(vec![*it])));
    for word in wanted.iter().flat_map(Wanted::words) {
        assert!(!word.help.is_empty(), "{}", word.name);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn any_cursor_in_any_text_has_a_spot(pieces in prop::collection::vec(prop::sample::select(TOKENS), 0..24)) {
        let text = pieces.concat();
        let source = Source::new("s", text.clone());
        let names = examine(&source, Purpose::Script, &mut NoModules).names;
        for cursor in (0..=text.len()).filter(|at| text.is_char_boundary(*at)) {
            let spot = find(&text, cursor);
            prop_assert!(text.get(spot.range).is_some_and(|word| word.contains(spot.typed)));
            prop_assert!(names.visible(&source, cursor).iter().all(|it| source.slice(it.span) == &*it.name));
        }
        prop_assert!(tokens(&text).all(|(at, token)| text[at..].starts_with(token)));
    }
}
