//! `options`: a script's flags, read by the record of their defaults.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, ArgMatches, Command};
use firn_grant::internal::messages::{escaped, shell_word, word};

use super::scalars::{to_float, to_int};
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::value::{Fields, Value};

const MISUSE: u8 = 2;
/// The name under which the arguments that are no flags are kept. No flag can have it.
const REST: &str = "-";

impl Machine<'_> {
    /// `comments` has what is written beside each default, and under `''` what the script is for.
    pub(super) fn options(&mut self, defaults: &Value, comments: Option<&Value>) -> Result<Value> {
        let shared = &self.world.context("read a script's arguments")?.shared;
        let defaults = defaults.as_table_or_nothing()?;
        let comments = comments.map_or(Ok(Fields::new()), Value::as_table_or_nothing)?;
        let command = describe(&defaults, &comments)?.bin_name(shared.sources.main_name());
        let matches = match command.try_get_matches_from(&shared.args) {
            Ok(matches) => matches,
            Err(error) => return Err(self.answer(error)?),
        };
        let flags = (defaults.iter()).map(|(name, it)| (name.clone(), chosen(&matches, name, it)));
        let rest = matches.get_many::<String>(REST).unwrap_or_default();
        Ok(Value::table([
            ("flags", Value::table(flags)),
            ("rest", Value::list(rest.map(String::as_str))),
        ]))
    }

    /// This is for the script's user, who has no use for a line of its source.
    fn answer(&mut self, mut error: clap::Error) -> Result<Error> {
        // The library's advice is wrong where the word was meant as a flag's value.
        if error.remove(ContextKind::Suggested).is_some() {
            let advice = "text that begins with a hyphen is written --flag=-text, or after --";
            error.insert(
                ContextKind::Suggested,
                ContextValue::StyledStrs(vec![advice.into()]),
            );
        }
        let line = |line: &str| escaped(line) + "\n";
        let text: String = error.to_string().lines().map(line).collect();
        match error.kind() {
            ErrorKind::DisplayHelp => self.write(text.as_bytes()).map(|()| Error::exit(0)),
            _ => self.warn(text.as_bytes()).map(|()| Error::exit(MISUSE)),
        }
    }
}

fn describe(defaults: &Fields, comments: &Fields) -> Result<Command> {
    let comment = |name: &str| comments.get(name).map_or(Ok(""), Value::as_str);
    let help = Arg::new("help").long("help").action(ArgAction::Help);
    let help = match defaults.contains_key("h") {
        true => help,
        false => help.short('h'),
    };
    let rest = Arg::new(REST).value_name("ARG").action(ArgAction::Append);
    let mut command = Command::new("script")
        .no_binary_name(true)
        .args_override_self(true)
        .disable_help_flag(true)
        .about(comment("")?.to_owned())
        .help_template("{about-with-newline}\nUsage: {usage}\n\nOptions:\n{options}")
        .arg(rest.allow_negative_numbers(true));
    for (name, default) in defaults {
        command = command.arg(flag(name, default, comment(name)?)?);
        let opposite = format!("no-{name}");
        if let Value::Bool(is_on) = default
            && !defaults.contains_key(&*opposite)
        {
            let off = Arg::new(opposite.clone()).long(opposite).hide(!is_on);
            let off = off
                .action(ArgAction::SetTrue)
                .help(format!("Turn --{name} off"));
            command = command.arg(off.overrides_with(name.to_string()));
        }
    }
    Ok(command.arg(help.help("Show this help")))
}

fn flag(name: &str, default: &Value, comment: &str) -> Result<Arg> {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    if name == "help" || !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_plain) {
        return Err(Error::new(format!("{} cannot name a flag", word(name)))
            .with_help("use letters, digits and hyphens; --help is made for you"));
    }
    let mut flag = Arg::new(name.to_owned()).long(name.to_owned());
    if let [letter] = name.chars().collect::<Vec<_>>()[..] {
        flag = flag.short(letter);
    }
    let reader = |read: fn(&Value) -> Result<Value>| {
        move |text: &str| read(&text.into()).map_err(|error| error.message().to_owned())
    };
    let text = reader(|it| Ok(it.clone()));
    let flag = match default {
        Value::Bool(_) => (flag.value_parser(|text: &str| text.parse().map(Value::Bool)))
            .value_name("BOOL")
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true"),
        Value::Int(_) => (flag.value_parser(reader(|it| to_int(it).map(Value::Int))))
            .value_name("N")
            .allow_negative_numbers(true),
        Value::Float(_) => (flag.value_parser(reader(|it| to_float(it).map(Value::Float))))
            .value_name("NUMBER")
            .allow_negative_numbers(true),
        Value::String(_) => flag.value_parser(text).value_name("TEXT"),
        Value::List(_) => (flag.value_parser(text).value_name("TEXT")).action(ArgAction::Append),
        other => return Err(other.is_not("a String, a number, a Bool or a list as a default")),
    };
    Ok(flag.help(explanation(default, comment)?))
}

fn explanation(default: &Value, comment: &str) -> Result<String> {
    let (values, repeats) = match default {
        Value::List(items) => (&items[..], "[may be repeated]"),
        Value::Bool(false) => (&[][..], ""),
        Value::String(text) if text.is_empty() => (&[][..], ""),
        one => (std::slice::from_ref(one), ""),
    };
    let values = values.iter().map(|it| Ok(shell_word(&*it.as_word()?)));
    let default = match values.collect::<Result<Vec<_>>>()?.join(" ") {
        none if none.is_empty() => none,
        values => format!("[default: {values}]"),
    };
    let parts = [comment, repeats, &default];
    let parts: Vec<_> = parts.into_iter().filter(|it| !it.is_empty()).collect();
    Ok(parts.join(" "))
}

fn chosen(matches: &ArgMatches, name: &str, default: &Value) -> Value {
    let is_off = matches!(matches.try_get_one(&format!("no-{name}")), Ok(Some(true)));
    match (matches.get_many::<Value>(name), default) {
        (Some(given), Value::List(_)) => Value::list(given.cloned()),
        (Some(mut given), _) => given.next_back().unwrap_or(default).clone(),
        (None, _) if is_off => Value::Bool(false),
        (None, _) => default.clone(),
    }
}
