//! What to write instead of the habits of other shells.

use super::lexer::is_name;

pub(super) const AND: &str = "write `a; b`: the first failure already stops a sequence";
pub(super) const OR: &str = "write `a ? b` to run b if a fails";
pub(super) const CAPTURE: &str = "write !{cmd arg} for a command's output";
pub(super) const IF: &str = "write if $[$n > 1] { … } elsif !{exists f} { … } else { … }";
pub(super) const FOR: &str = "write for $list { |x| … }";
pub(super) const FUNCTION: &str = "write let name = { |arg| … }";
const QUOTE: &str = "put it in quotes if it is text";

/// Advice for the text at which parsing stopped.
pub(super) fn for_token(rest: &str) -> Option<&'static str> {
    Some(match rest.as_bytes() {
        [b'|', b'|', ..] => OR,
        [b'(', ..] => {
            "parentheses group only inside $[…]; write !{cmd arg} for a command's value, or put text in quotes"
        }
        [b')' | b'^' | b'!' | b']', ..] => QUOTE,
        _ => return None,
    })
}

/// Advice for a bare word that is an operator elsewhere.
pub(super) fn for_operator(word: &str) -> Option<&'static str> {
    match word {
        "&" => Some(
            "write `let job = spawn { cmd }` to run in the background, or `> f 2>&1` to redirect both streams",
        ),
        _ if word.contains("&&") => Some(AND),
        _ => None,
    }
}

/// Advice for a command's head that is no binding, and a keyword elsewhere.
pub(super) fn for_head(word: &str) -> Option<&'static str> {
    Some(match word {
        "then" | "fi" | "elif" => IF,
        "do" | "done" => FOR,
        "while" | "until" => {
            "loop with a block that calls itself: let loop = { if !{…} { …; loop } }; loop"
        }
        "esac" => "write case $v [`a: { |x| … }, `b: { |_| … }]",
        "function" | "alias" => FUNCTION,
        "export" | "unset" => "write within [env: [NAME: value]] { … }",
        "local" | "declare" | "readonly" => "write let name = 'value'",
        "source" | "." => "write let lib = use 'file.ral'",
        "set" => {
            "there are no options to set: a failure always stops the script, and a pipeline fails with any stage"
        }
        "trap" => "write guard { body } { cleanup }",
        "eval" => "data is never run as code; keep code in a block, and force it with !$block",
        _ => return None,
    })
}

/// Advice for `NAME=value` at the start of a command.
pub(super) fn for_assignment(word: &str) -> Option<String> {
    let (name, value) = word.split_once('=').filter(|(name, _)| is_name(name))?;
    let value = match value {
        "" => "…".to_owned(),
        _ if super::lexer::numeral(value).is_some() => value.to_owned(),
        _ => format!("'{value}'"),
    };
    Some(format!(
        "write `let {name} = {value}`, or `within [env: [{name}: {value}]] {{ … }}` to set it for programs"
    ))
}

/// Advice for what follows a `$` and is no name.
pub(super) fn for_dollar(next: char) -> Option<&'static str> {
    Some(match next {
        '0'..='9' | '@' | '*' | '#' => {
            "the script's arguments are the list !{args}, and the first is !{args}[0]"
        }
        '?' => {
            "a failure stops the script; to see its status, write try { cmd } { |e| echo $e[status] }"
        }
        '{' => "write $name or $(name); environment variables are !{env}[NAME]",
        '$' | '!' => "write let job = spawn { … } for a handle on background work",
        _ => return None,
    })
}

/// One quoted string that says what the atoms touching in `run` were meant to.
pub(super) fn joined(run: &str) -> String {
    if let Some(below) = run.strip_prefix("~/") {
        return format!("\"!{{home}}/{}\"", below.replace(['"', '\''], ""));
    }
    if run.contains("'") && !run.contains(['$', '"', '\\', '!']) {
        return format!("'{}'", run.replace('\'', ""));
    }
    format!("\"{}\"", run.replace(['"', '\''], ""))
}
