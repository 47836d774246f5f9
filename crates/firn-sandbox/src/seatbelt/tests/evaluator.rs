//! Reads a profile's text back and judges by it, as the sources on Seatbelt say that it does.

use std::collections::HashMap;
use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

use regex_lite::Regex;

use crate::seatbelt::Profile;

/// `(deny default)` leaves these allowed.
const BEYOND_DEFAULT: [&str; 8] = [
    "file-clone",
    "file-link",
    "file-map-executable",
    "file-test-existence",
    "iokit-get-properties",
    "nvram*",
    "process-info*",
    "system-fcntl",
];

/// What an operation is applied to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Object<'a> {
    File(&'a Path),
    Link(&'a Path),
    /// A TCP address such as `localhost:80`, as the `local` or the `remote` end.
    Address(&'static str, &'a str),
    /// The same, for UDP.
    Datagram(&'static str, &'a str),
    /// Anything else, by a filter and value that select it.
    Other(&'static str, &'a str),
}

enum Form {
    Word(String),
    List(Vec<Form>),
}

enum Test {
    Literal(String),
    Subpath(String),
    Regex(Regex),
    All(Vec<Test>),
    Other(String, Vec<String>),
}

struct Rule {
    allows: bool,
    operations: Vec<String>,
    tests: Vec<Test>,
}

pub(super) struct Evaluator(Vec<Rule>);

impl Evaluator {
    pub(super) fn new(profile: &Profile) -> Self {
        let parameters = profile.parameters.iter();
        let parameters = parameters.map(|(name, value)| (&**name, value.to_str().unwrap()));
        let parameters: HashMap<_, _> = parameters.collect();
        let text = format!("{})", profile.text);
        let mut characters = text.chars().peekable();
        let forms = read_list(&mut characters);
        assert_eq!(characters.next(), None, "a stray parenthesis");
        let [version, default, rules @ ..] = &forms[..] else {
            panic!("no preamble");
        };
        assert_eq!(version.words(), ["version", "1"]);
        assert_eq!(default.words(), ["deny", "default"]);
        Self(
            rules
                .iter()
                .map(|form| Rule::new(form, &parameters))
                .collect(),
        )
    }

    /// Sources differ on how rules rank, so a profile must mean the same either way.
    #[track_caller]
    pub(super) fn permits(&self, operation: &str, object: Object) -> bool {
        let covers = |name: &String| {
            name == operation
                || name
                    .strip_suffix('*')
                    .is_some_and(|stem| operation.starts_with(stem))
        };
        let matching = || {
            let rules = self.0.iter().filter(|rule| rule.applies_to(object));
            rules.filter(|rule| rule.operations.iter().any(covers))
        };
        let last = matching().next_back();
        let closest = matching().max_by_key(|rule| {
            let names_it = rule.operations.iter().any(|name| name == operation);
            (names_it, !rule.tests.is_empty())
        });
        let unruled = BEYOND_DEFAULT.iter().any(|name| covers(&name.to_string()));
        let [last, closest] = [last, closest].map(|rule| rule.map_or(unruled, |rule| rule.allows));
        assert_eq!(
            last, closest,
            "{operation} on {object:?} depends on the ranking"
        );
        last
    }
}

impl Rule {
    fn new(form: &Form, parameters: &HashMap<&str, &str>) -> Self {
        let mut operations = form.words();
        let action = operations.remove(0);
        assert!(
            action == "allow" || action == "deny",
            "{action} is no action"
        );
        Self {
            allows: action == "allow",
            operations,
            tests: form
                .lists()
                .map(|list| Test::new(list, parameters))
                .collect(),
        }
    }

    fn applies_to(&self, object: Object) -> bool {
        self.tests.is_empty() || self.tests.iter().any(|test| test.matches(object))
    }
}

impl Test {
    fn new(form: &Form, parameters: &HashMap<&str, &str>) -> Self {
        let mut values = form.words();
        let name = values.remove(0);
        if name == "require-all" {
            return Self::All(
                form.lists()
                    .map(|list| Self::new(list, parameters))
                    .collect(),
            );
        }
        for reference in form.lists().map(Form::words) {
            assert_eq!(reference[0], "param");
            values.push(parameters[&*reference[1]].to_owned());
        }
        match (&*name, &values[..]) {
            ("literal", [path]) => Self::Literal(path.clone()),
            ("subpath", [path]) => Self::Subpath(path.clone()),
            ("regex", [regex]) => Self::Regex(Regex::new(regex).unwrap()),
            _ => Self::Other(name, values),
        }
    }

    fn matches(&self, object: Object) -> bool {
        match (self, object) {
            (Self::All(tests), _) => tests.iter().all(|test| test.matches(object)),
            (Self::Literal(name), Object::File(path) | Object::Link(path)) => path == name,
            (Self::Subpath(top), Object::File(path) | Object::Link(path)) => path.starts_with(top),
            (Self::Regex(regex), Object::File(path) | Object::Link(path)) => {
                regex.is_match(path.to_str().unwrap())
            }
            (Self::Other(name, kinds), Object::Link(_)) => {
                name == "vnode-type" && kinds == &["SYMLINK"]
            }
            (
                Self::Other(name, values),
                Object::Address(end, address) | Object::Datagram(end, address),
            ) => {
                let protocol = match object {
                    Object::Address(..) => "tcp",
                    _ => "udp",
                };
                name == end
                    && ["ip", protocol].contains(&&*values[0])
                    && values.get(1).is_none_or(|only| only == address)
            }
            (Self::Other(name, values), Object::Other(filter, value)) => match name
                .strip_suffix("-prefix")
            {
                Some(name) => name == filter && values.iter().any(|start| value.starts_with(start)),
                None => name == filter && values.iter().any(|listed| listed == value),
            },
            _ => false,
        }
    }
}

impl Form {
    fn members(&self) -> &[Form] {
        match self {
            Self::List(members) => members,
            Self::Word(word) => panic!("{word} stands outside any rule"),
        }
    }

    fn words(&self) -> Vec<String> {
        let word = |member: &Form| match member {
            Self::Word(word) => Some(word.clone()),
            Self::List(_) => None,
        };
        self.members().iter().filter_map(word).collect()
    }

    fn lists(&self) -> impl Iterator<Item = &Form> {
        self.members()
            .iter()
            .filter(|member| matches!(member, Self::List(_)))
    }
}

/// Reads up to and including the parenthesis that ends a list.
fn read_list(characters: &mut Peekable<Chars>) -> Vec<Form> {
    let mut forms = Vec::new();
    loop {
        match characters.next().expect("an unclosed list") {
            ')' => return forms,
            '(' => forms.push(Form::List(read_list(characters))),
            ';' => _ = characters.find(|c| *c == '\n'),
            '"' => forms.push(Form::Word(characters.take_while(|c| *c != '"').collect())),
            '#' | ' ' | '\n' => {}
            first => {
                let rest = std::iter::from_fn(|| characters.next_if(|c| !"() \n".contains(*c)));
                forms.push(Form::Word([first].into_iter().chain(rest).collect()));
            }
        }
    }
}
