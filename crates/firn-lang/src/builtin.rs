//! Every builtin: its name, its type and its help.

use strum::{EnumString, IntoStaticStr, VariantArray};

/// How many arguments a builtin takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    /// Fewer give a function that waits for the rest.
    Fixed(usize),
    /// None or one.
    Optional,
    /// Any number, of any types.
    Variadic,
}

macro_rules! builtins {
    ($($variant:ident $name:literal $arity:tt $signature:literal $help:literal $($later:ident)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
        pub enum Builtin {
            $(#[doc = $help] #[strum(serialize = $name)] $variant,)*
        }

        impl Builtin {
            pub fn arity(self) -> Arity {
                match self { $(Self::$variant => builtins!(@arity $arity),)* }
            }

            /// The type, which the checker reads from this very text.
            ///
            /// `[a]` is a list, `[k: a]` a record, `{a}` a block and `<t: a>` a variant; `..`
            /// stands for more fields or tags. `Output` is the String of a writer. The variables
            /// `number`, `ordered`, `scalar` and `sized` range over such types only, and `data`
            /// is checked on arrival.
            pub fn signature(self) -> &'static str {
                match self { $(Self::$variant => $signature,)* }
            }

            /// One line on what it does.
            pub fn help(self) -> &'static str {
                match self { $(Self::$variant => $help,)* }
            }

            /// Whether the first release lacked it.
            pub fn is_later(self) -> bool {
                match self { $(Self::$variant => builtins!(@later $($later)?),)* }
            }
        }
    };
    (@later later) => { true };
    (@later) => { false };
    (@arity *) => { Arity::Variadic };
    (@arity ?) => { Arity::Optional };
    (@arity $count:literal) => { Arity::Fixed($count) };
}

impl Builtin {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether its value, where one is needed, is its standard output. See [`crate::ast`].
    pub fn is_writer(self) -> bool {
        self.signature().ends_with("Output")
    }

    /// Whether its value is all that comes of it: it writes nothing and runs no block.
    pub(crate) fn only_computes(self) -> bool {
        let runs_blocks = self.signature().contains(['(', '{']);
        !(self.is_writer()
            || runs_blocks
            || matches!(self, Self::Fail | Self::Exit | Self::Options))
    }
}

builtins! {
    Echo "echo" * "a -> Output" "Writes its arguments, separated by spaces, and a newline";
    Warn "warn" * "a -> Output" "Writes its arguments to standard error";
    Cd "cd" ? "scalar -> Output" "Changes the working directory, by default to home";
    Exit "exit" ? "Int -> a" "Ends the script with a status, by default 0";
    Args "args" 0 "[String]" "The script's arguments";
    Options "options" 1 "a -> [flags: a, rest: [String]]" "Reads the script's flags, from a record of their defaults, and answers --help" later;
    ScriptPath "script-path" 0 "String" "The real path of the file in which this call is written" later;
    Env "env" 0 "Map String" "The environment variables";
    Cwd "cwd" 0 "String" "The working directory";
    Home "home" 0 "String" "The home directory";
    UnixTime "unix-time" 0 "Int" "The seconds since 1970, as in a file's mtime" later;
    Ask "ask" 1 "String -> String" "Shows a prompt and reads one line of standard input";
    Help "help" ? "String -> Output" "Lists the builtins, or describes one";

    Fail "fail" 1 "[status: Int, message: String, ..] -> a" "Raises a failure; a String alone is its message, with status 1";
    Succeeds "succeeds" 1 "{a} -> Bool" "Runs a block, and tells whether it ended without a failure" later;
    WithRetries "with-retries" 2 "settings -> {a} -> a" "Runs a block again while it fails; the settings are times, delay and backoff" later;
    Spawn "spawn" 1 "{a} -> Handle a" "Runs a block in the background, under the current grants";
    Await "await" 1 "Handle a -> [value: a, stdout: String, stderr: String]" "Waits for a worker, and raises its failure if it had one";
    Cancel "cancel" 1 "Handle a -> Output" "Ends a worker and its processes";
    Audit "audit" 1 "{a} -> [outcome: <ok: a, err: [status: Int, message: String, cmd: String]>, trail: [[request: String, message: String]]]" "Runs a block, and gives its outcome and the refusals that it met";

    Map "map" 2 "(a -> b) -> [a] -> [b]" "Applies a function to each element";
    FlatMap "flat-map" 2 "(a -> [b]) -> [a] -> [b]" "As map, and joins the lists that the function gives" later;
    Filter "filter" 2 "(a -> Bool) -> [a] -> [a]" "Keeps the elements that pass a test";
    AnyOf "any-of" 2 "(a -> Bool) -> [a] -> Bool" "Whether some element passes a test; it stops at the first" later;
    AllOf "all-of" 2 "(a -> Bool) -> [a] -> Bool" "Whether every element passes a test; it stops at the first that does not" later;
    Each "each" 2 "(a -> b) -> [a] -> Output" "Runs a function on each element";
    Fold "fold" 3 "(b -> a -> b) -> b -> [a] -> b" "Combines the elements from the left, starting from a value";
    For "for" 2 "[a] -> (a -> b) -> Output" "As each, with the list first";
    Range "range" 2 "Int -> Int -> [Int]" "The Ints from the first up to, but without, the second";
    Length "length" 1 "sized -> Int" "Counts a list's elements, a map's keys, a String's characters or bytes";
    IsEmpty "is-empty" 1 "sized -> Bool" "Whether a list, map or String has nothing in it";
    Reverse "reverse" 1 "[a] -> [a]" "The elements in the opposite order";
    Take "take" 2 "Int -> [a] -> [a]" "The first so many elements";
    Drop "drop" 2 "Int -> [a] -> [a]" "All but the first so many elements";
    Zip "zip" 2 "[a] -> [b] -> [[first: a, second: b]]" "Pairs two lists, as far as the shorter goes";
    Concat "concat" 1 "[[a]] -> [a]" "Joins a list of lists";
    Sum "sum" 1 "[number] -> number" "Adds up a list";
    Elem "elem" 2 "a -> [a] -> Bool" "Whether a value is in a list";
    SortList "sort-list" 1 "[ordered] -> [ordered]" "Sorts numbers or Strings, smallest first";
    SortBy "sort-by" 2 "(a -> ordered) -> [a] -> [a]" "Sorts by a number or String of each element, and keeps the order of equal ones" later;
    Min "min" 1 "[ordered] -> ordered" "The smallest number or String of a list" later;
    Max "max" 1 "[ordered] -> ordered" "The largest number or String of a list" later;
    Distinct "distinct" 1 "[a] -> [a]" "Keeps the first of each set of equal elements" later;
    DistinctBy "distinct-by" 2 "(a -> b) -> [a] -> [a]" "Keeps the first of the elements for which a function gives the same value" later;
    Keys "keys" 1 "Map a -> [String]" "A map's keys, sorted";
    Has "has" 2 "Map a -> String -> Bool" "Whether a map has a key";
    Get "get" 3 "Map a -> String -> a -> a" "A map's value at a key, or a default";
    Par "par" 2 "(a -> b) -> [a] -> [b]" "As map, on several elements at once";

    Equal "equal" 2 "a -> a -> Bool" "Whether two values are the same";
    Lt "lt" 2 "ordered -> ordered -> Bool" "Whether the first is less than the second";
    Gt "gt" 2 "ordered -> ordered -> Bool" "Whether the first is greater than the second";
    Str "str" 1 "a -> String" "A value as text";
    Int "int" 1 "scalar -> Int" "Reads a String as an Int, or drops a Float's fraction";
    Float "float" 1 "scalar -> Float" "Reads a String as a Float, or converts an Int";
    Upper "upper" 1 "String -> String" "In upper case";
    Lower "lower" 1 "String -> String" "In lower case";
    Trim "trim" 1 "String -> String" "Without the whitespace at either end" later;
    StartsWith "starts-with" 2 "String -> String -> Bool" "Whether the second text begins with the first" later;
    EndsWith "ends-with" 2 "String -> String -> Bool" "Whether the second text ends with the first" later;
    Lines "lines" 1 "String -> [String]" "Splits at line ends";
    Words "words" 1 "String -> [String]" "Splits at whitespace";
    Intercalate "intercalate" 2 "String -> [scalar] -> String" "Joins a list, with a separator between the elements";
    Slice "slice" 3 "Int -> Int -> String -> String" "Takes a start and a count, and gives those characters";
    StringReplace "string-replace" 3 "String -> String -> String -> String" "Replaces every occurrence of the first text by the second";
    StringSplit "string-split" 2 "String -> String -> [String]" "Splits the second text wherever the first occurs" later;
    ReMatch "re-match" 2 "String -> String -> Bool" "Whether a regular expression matches somewhere";
    ReCaptures "re-captures" 2 "String -> String -> [String]" "The groups of a regular expression's first match, or an empty list" later;
    ReSplit "re-split" 2 "String -> String -> [String]" "Splits where a regular expression matches";
    ReReplace "re-replace" 3 "String -> String -> String -> String" "Replaces every match of a regular expression";

    Exists "exists" 1 "String -> Bool" "Whether a path exists";
    IsFile "is-file" 1 "String -> Bool" "Whether a path leads to a regular file";
    IsDir "is-dir" 1 "String -> Bool" "Whether a path leads to a directory";
    IsLink "is-link" 1 "String -> Bool" "Whether a path is a symbolic link";
    Glob "glob" 1 "String -> [String]" "The paths that match a pattern, sorted";
    ListDir "list-dir" 1 "String -> [String]" "The names in a directory, sorted";
    FileInfo "file-info" 1 "String -> [name: String, type: String, size: Int, mtime: Int, mode: Int]" "Describes a file";
    AbsolutePath "absolute-path" 1 "String -> String" "Makes a path absolute, without following links";
    ParentPath "parent-path" 1 "String -> String" "A path without its last name" later;
    FileName "file-name" 1 "String -> String" "A path's last name" later;
    FileStem "file-stem" 1 "String -> String" "A path's last name, without its extension" later;
    FileExtension "file-extension" 1 "String -> String" "What follows the last dot of a path's last name" later;
    JoinPath "join-path" 2 "String -> String -> String" "The second path, taken from the first unless it is absolute" later;
    RelativePath "relative-path" 2 "String -> String -> String" "The way from the first path to the second, without following links" later;
    ResolvePath "resolve-path" 1 "String -> String" "The real path, with every link followed";
    TempDir "temp-dir" 0 "String" "Makes a temporary directory";
    TempFile "temp-file" 0 "String" "Makes an empty temporary file";
    ProjectRoot "project-root" 0 "String" "The repository's root, or else the working directory";
    GitTriggers "git-triggers" 0 "[<absolute: String, ..>]" "The places in the repository that decide what git runs";
    GitSettings "git-settings" 0 "[<absolute: String, ..>]" "The places that git reads outside the repository";
    ToolPlaces "tool-places" 0 "Map [<absolute: String, ..>]" "Lists of the places where toolchains keep their files" later;
    PackageMirrors "package-mirrors" 0 "[<host: String, port: Int, ..>]" "The package mirrors that the user's own settings name" later;

    FromBytes "from-bytes" 0 "Bytes" "Reads standard input as bytes";
    FromString "from-string" 0 "String" "Reads standard input as text";
    FromLine "from-line" 0 "String" "Reads one line of standard input, without its line end";
    FromLines "from-lines" 0 "[String]" "Reads standard input as lines";
    FromJson "from-json" 0 "data" "Reads standard input as JSON";
    FromJsonl "from-jsonl" 0 "[data]" "Reads one JSON value from each line of standard input";
    FromCsv "from-csv" 0 "[data]" "Reads standard input as CSV, whose first row names the fields";
    WithDefaults "with-defaults" 2 "data -> a -> data" "Gives decoded data the fields of a record that it lacks, and refuses any others" later;
    ToBytes "to-bytes" 1 "Bytes -> Output" "Writes bytes";
    ToString "to-string" 1 "scalar -> Output" "Writes text, and no newline";
    ToLine "to-line" 1 "scalar -> Output" "Writes text and a newline";
    ToLines "to-lines" 1 "[scalar] -> Output" "Writes each element as a line";
    ToJson "to-json" 1 "a -> Output" "Writes a value as JSON";
    ToJsonl "to-jsonl" 1 "[a] -> Output" "Writes each element as a line of JSON";
    ToCsv "to-csv" 1 "[a] -> Output" "Writes records or maps as CSV, with a header row";

    Jobs "jobs" 0 "Output" "Lists the jobs that were stopped at the prompt";
    Fg "fg" ? "Int -> Output" "Continues a job in the foreground, by default the latest";
    BindKey "bind-key" 2 "String -> {a} -> Output" "Makes a key, such as ctrl-t, run a block at the prompt";
    EdGet "_ed-get" 0 "[text: String, cursor: Int]" "The line being edited";
    EdHistory "_ed-history" 0 "[String]" "The lines entered so far, oldest first";
    EdSet "_ed-set" 1 "[text: String, cursor: Int] -> Output" "Replaces the line being edited";
    EdInsert "_ed-insert" 1 "String -> Output" "Inserts text at the cursor";
    EdAccept "_ed-accept" 0 "Output" "Enters the line once the key's block has ended";
    EdTui "_ed-tui" 1 "{a} -> a" "Runs a block that takes over the terminal, such as a picker";
}
