//! The builtins. Their names, types and help are in `firn_lang::Builtin`.

mod codecs;
mod csv;
mod dialect;
mod editor;
mod files;
mod glob;
mod json;
mod lists;
mod notation;
mod options;
mod paths;
mod patterns;
mod scalars;
mod shape;
mod shell;

use firn_lang::Builtin as B;

pub(crate) use self::shape::{Cells, conform};
use crate::error::{Result, misdirected};
use crate::machine::{Gather, Machine, Pending, Step, Want};
use crate::value::{Native, Value};

impl Machine<'_> {
    /// `args` has as many values as the builtin has parameters.
    pub(crate) fn builtin(&mut self, native: &Native, args: &[Value], want: Want) -> Result<Step> {
        let builtin = native.builtin;
        if builtin.is_writer() {
            self.begin_writer(want);
        }
        match (builtin, args) {
            (B::Map, [function, items]) => {
                self.iterate(function, items, Gather::Results(Vec::new()), want)
            }
            (B::Filter, [test, items]) => {
                self.iterate(test, items, Gather::Passing(Vec::new()), Want::CAPTURE)
            }
            (B::Fold, [function, start, items]) => self.iterate(
                function,
                items,
                Gather::Accumulator(start.clone()),
                Want::CAPTURE,
            ),
            (B::Each, [function, items]) | (B::For, [items, function]) => {
                self.iterate(function, items, Gather::Nothing, Want::STREAM)
            }
            (B::SortBy | B::DistinctBy | B::FlatMap, [function, items]) => {
                let combine = match builtin {
                    B::SortBy => lists::sorted_by,
                    B::DistinctBy => lists::distinct_by,
                    _ => |lists: &[Value], _: &[Value], meter: &mut _| lists::concat(lists, meter),
                };
                let gather = Gather::Combined(Vec::new(), combine);
                self.iterate(function, items, gather, Want::CAPTURE)
            }
            (B::AnyOf | B::AllOf, [test, items]) => self.iterate(
                test,
                items,
                Gather::Until(builtin == B::AnyOf),
                Want::CAPTURE,
            ),
            (B::WithRetries, [settings, body]) => self.with_retries(settings, body, want),
            (B::Succeeds, [body]) => {
                self.then(Pending::Verdict);
                Ok(Step::force(body.clone(), Want::STREAM))
            }
            (B::Options, [defaults, comments @ ..]) => {
                self.options(defaults, comments.first()).map(Step::Done)
            }
            (B::Par, [function, items]) => self.par(function, items, want),
            (B::Audit, [body]) => self.audit(body, want),
            (B::EdTui, [body]) => self.hand_over_terminal(body, want),
            (B::Echo | B::Warn, [list]) if native.takes_list => {
                self.say(builtin, list.as_list()?).map(Step::Done)
            }
            _ => self.first_order(native, args).map(Step::Done),
        }
    }

    /// The builtins that call no block.
    fn first_order(&mut self, native: &Native, args: &[Value]) -> Result<Value> {
        let (builtin, shape) = (native.builtin, native.shape.as_ref());
        match builtin {
            B::Echo | B::Warn => self.say(builtin, args),
            B::Cd
            | B::Exit
            | B::Args
            | B::ScriptPath
            | B::UnixTime
            | B::Env
            | B::Cwd
            | B::Home
            | B::Ask
            | B::Help
            | B::Fail
            | B::Spawn
            | B::Await
            | B::Cancel
            | B::Jobs
            | B::Fg => self.shell_builtin(builtin, args),
            B::Range
            | B::Length
            | B::IsEmpty
            | B::Reverse
            | B::Take
            | B::Drop
            | B::Zip
            | B::Concat
            | B::Sum
            | B::Elem
            | B::SortList
            | B::Min
            | B::Max
            | B::Distinct
            | B::Keys
            | B::Has
            | B::Get => lists::call(builtin, args, shape, &mut self.meter),
            B::Equal
            | B::Lt
            | B::Gt
            | B::Str
            | B::Int
            | B::Float
            | B::Upper
            | B::Lower
            | B::Trim
            | B::StartsWith
            | B::EndsWith
            | B::StringSplit
            | B::Lines
            | B::Words
            | B::Intercalate
            | B::Slice
            | B::StringReplace => scalars::call(builtin, args, &mut self.meter),
            B::ReMatch | B::ReCaptures | B::ReSplit | B::ReReplace => {
                patterns::call(builtin, args, &mut self.meter)
            }
            B::Exists
            | B::IsFile
            | B::IsDir
            | B::IsLink
            | B::AbsolutePath
            | B::RelativePath
            | B::ProjectRoot
            | B::GitTriggers
            | B::GitSettings
            | B::ToolPlaces
            | B::PackageMirrors => self.ask_surroundings(builtin, args),
            B::ParentPath | B::FileName | B::FileStem | B::FileExtension | B::JoinPath => {
                paths::call(builtin, args, &mut self.meter)
            }
            B::Glob | B::ListDir | B::FileInfo | B::ResolvePath | B::TempDir | B::TempFile => {
                self.file_builtin(builtin, args)
            }
            B::FromBytes
            | B::FromString
            | B::FromLine
            | B::FromLines
            | B::FromJson
            | B::FromJsonl
            | B::FromCsv => self.decode(builtin, shape),
            B::WithDefaults => codecs::with_defaults(args, shape, &mut self.meter),
            B::ToBytes
            | B::ToString
            | B::ToLine
            | B::ToLines
            | B::ToJson
            | B::ToJsonl
            | B::ToCsv => self.encode(builtin, args),
            B::BindKey | B::EdGet | B::EdHistory | B::EdSet | B::EdInsert | B::EdAccept => {
                self.editor_builtin(builtin, args)
            }
            B::Map
            | B::Filter
            | B::Fold
            | B::Each
            | B::For
            | B::SortBy
            | B::DistinctBy
            | B::FlatMap
            | B::AnyOf
            | B::AllOf
            | B::WithRetries
            | B::Succeeds
            | B::Options
            | B::Par
            | B::Audit
            | B::EdTui => misdirected(builtin),
        }
    }
}
