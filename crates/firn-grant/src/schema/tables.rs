//! The keys of a grant, and of the records inside it.

use super::{Field, Holds, Scalar, Table, TableKind, Vocabulary};

/// The record that `grant` takes and a profile returns.
pub static GRANT: Table = Table {
    name: "grant",
    kind: TableKind::Grant,
    fields: &[
        field("exec", Holds::Table(&EXEC), "Which programs may be run"),
        field(
            "fs",
            Holds::Table(&FS),
            "Which files may be read and written",
        ),
        field("net", Holds::One(Vocabulary::Net), "Takes the network away"),
        field(
            "connect",
            Holds::Table(&CONNECT),
            "Which hosts and ports may be reached",
        ),
        field("env", Holds::Table(&ENV), "Which variables a program gets"),
        field(
            "secrets",
            Holds::List(Vocabulary::Secret),
            "Which credentials a program may use, and how",
        ),
        field(
            "limits",
            Holds::Table(&LIMITS),
            "How long and how large a run may be",
        ),
        field(
            "editor",
            Holds::List(Vocabulary::EditorVerb),
            "What a key's block may do with the line editor",
        ),
        field(
            "shell",
            Holds::List(Vocabulary::ShellVerb),
            "Whether cd and detach work",
        ),
    ],
};

pub static EXEC: Table = Table {
    name: "exec",
    kind: TableKind::Axis("for a table that allows nothing, write exec: [allow: []]"),
    fields: &[
        field(
            "allow",
            Holds::List(Vocabulary::ExecTarget),
            "Programs that may be run, with any arguments, and read",
        ),
        field(
            "deny",
            Holds::List(Vocabulary::ExecTarget),
            "Programs that may not be run",
        ),
    ],
};

pub static FS: Table = Table {
    name: "fs",
    kind: TableKind::Axis("for a table that allows nothing, write fs: [read: []]"),
    fields: &[
        field(
            "read",
            Holds::List(Vocabulary::Place),
            "Places that may be read",
        ),
        field(
            "write",
            Holds::List(Vocabulary::Place),
            "Places that may be read and written",
        ),
        field(
            "readonly",
            Holds::List(Vocabulary::Protection),
            "Places that may not be written, whatever else allows it",
        ),
        field(
            "deny",
            Holds::List(Vocabulary::Exclusion),
            "Places that may not be read, written or run",
        ),
    ],
};

static CONNECT: Table = Table {
    name: "connect",
    kind: TableKind::Axis("for a table that allows nothing, write connect: [allow: []]"),
    fields: &[
        field(
            "allow",
            Holds::List(Vocabulary::Endpoint),
            "Hosts and ports that may be reached",
        ),
        field(
            "deny",
            Holds::List(Vocabulary::Endpoint),
            "Hosts and ports that may not be reached, whatever else allows it",
        ),
        field(
            "publish",
            Holds::Scalars(Scalar::Port),
            "Ports inside the sandbox that the host may reach",
        ),
    ],
};

static ENV: Table = Table {
    name: "env",
    kind: TableKind::Axis("for a table that passes only the floor, write env: [allow: []]"),
    fields: &[
        field(
            "allow",
            Holds::Scalars(Scalar::Variable),
            "Variables that programs get",
        ),
        field(
            "deny",
            Holds::Scalars(Scalar::Variable),
            "Variables that programs never get",
        ),
    ],
};

pub(crate) static LIMITS: Table = Table {
    name: "limits",
    kind: TableKind::Axis("write, for example, limits: [seconds: 600]"),
    fields: &[
        field(
            "seconds",
            Holds::Scalar(Scalar::Seconds),
            "How many seconds a run may take",
        ),
        field(
            "memory",
            Holds::Scalar(Scalar::Size),
            "How much memory a run may use, such as 4G",
        ),
        field(
            "processes",
            Holds::Scalar(Scalar::Count),
            "How many processes and threads a run may have",
        ),
    ],
};

pub(super) static MATCHING: Table = Table {
    name: "`matching",
    kind: TableKind::Payload("`matching [under: `cwd ., names: ['*.pem']]"),
    fields: &[
        field(
            "under",
            Holds::One(Vocabulary::Place),
            "The place beneath which the patterns apply",
        ),
        field(
            "names",
            Holds::Scalars(Scalar::Pattern),
            "Patterns, as the lines of a .gitignore",
        ),
    ],
};

pub(super) static TRIGGERS: Table = Table {
    name: "`triggers",
    kind: TableKind::Payload(
        "`triggers [under: `project ., held: [.mcp.json], announced: [], caches: []]",
    ),
    fields: &[
        field("under", Holds::One(Vocabulary::Place), "The project's root"),
        field(
            "held",
            Holds::Scalars(Scalar::ToolName),
            "The files of tools that are held",
        ),
        field(
            "announced",
            Holds::Scalars(Scalar::ToolName),
            "The files of tools whose changes are only announced",
        ),
        field(
            "caches",
            Holds::List(Vocabulary::Place),
            "Places that no link or remote in the project may lead into",
        ),
    ],
};

pub(super) static PORTS: Table = Table {
    name: "`ports",
    kind: TableKind::Payload("`ports [from: 8000, to: 8099]"),
    fields: &[
        field("from", Holds::Scalar(Scalar::Port), "The first port"),
        field("to", Holds::Scalar(Scalar::Port), "The last port"),
    ],
};

pub(super) static SEALED: Table = Table {
    name: "`sealed",
    kind: TableKind::Payload("`sealed [name: API_TOKEN, hosts: [api.example.org]]"),
    fields: &[
        field(
            "name",
            Holds::Scalar(Scalar::Variable),
            "The variable that holds the secret",
        ),
        field(
            "hosts",
            Holds::Scalars(Scalar::SealedHost),
            "The hosts that get its value",
        ),
    ],
};

const fn field(key: &'static str, holds: Holds, help: &'static str) -> Field {
    Field { key, holds, help }
}
