//! A second, plain statement of the rules: one request at a time, over a small tree of names.

use firn_grant::internal::enforcer::Access;
use firn_grant::{GrantStack, Origin, Policy, Request, Verb};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::fixture::World;

/// Beneath the working directory, except `/`. The `p` and `q` are programs, and `a` is on `PATH`.
const DIRECTORIES: &[&str] = &["/", ".", "a", "a/b", "a/b/c", "ab", "d"];
const PROGRAMS: &[&str] = &["a/p", "a/q", "a/b/p", "d/q"];
const NAMES: &[&str] = &["p", "q"];
const SHELL_VERBS: &[Verb] = &[Verb::Chdir, Verb::Detach];

pub(crate) fn world() -> World {
    let mut world = World::new();
    PROGRAMS
        .iter()
        .for_each(|path| world.program(&format!("ws/{path}"), ""));
    world.set("PATH", "@/ws/a");
    world
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Ask {
    /// The path is the two parts joined.
    Path(Access, &'static str, &'static str),
    Net,
    Verb(Verb),
}

impl Ask {
    /// Every directory and program, and in each directory a new file and each program's name.
    pub(crate) fn all() -> Vec<Self> {
        let directories = DIRECTORIES[1..].iter().chain(&["../out"]);
        let inside = directories
            .flat_map(|directory| ["", "new", "new/p", "new/q"].map(|name| (*directory, name)));
        let paths = inside.chain(PROGRAMS.iter().map(|program| (*program, "")));
        let accesses = [Access::Read, Access::Write, Access::Run];
        let asks =
            paths.flat_map(|(path, name)| accesses.map(|access| Self::Path(access, path, name)));
        asks.chain([Self::Net])
            .chain(SHELL_VERBS.iter().map(|verb| Self::Verb(*verb)))
            .collect()
    }

    pub(crate) fn request(self, world: &World) -> Request {
        match self {
            Self::Path(access, path, name) => {
                let mut real = world.at("ws");
                for part in parts(path).into_iter().chain(parts(name)) {
                    if part == ".." {
                        _ = real.pop()
                    } else {
                        real.push(part)
                    }
                }
                access.of(real)
            }
            Self::Net => Request::Net,
            Self::Verb(verb) => Request::Verb(verb),
        }
    }
}

fn parts(path: &str) -> Vec<&str> {
    path.split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect()
}

fn under(place: &str, path: &[&str]) -> bool {
    place == "/" || (path.first() != Some(&"..") && path.starts_with(&parts(place)))
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Dir(&'static str),
    Program(&'static str),
    Name(&'static str),
}

impl Target {
    fn matches(self, path: &[&str]) -> bool {
        match self {
            Self::Dir(place) => under(place, path),
            Self::Program(program) => parts(program) == path,
            Self::Name(name) => path == ["a", name],
        }
    }
}

/// One record. `fs` is read, write, readonly and deny; `exec` is allow and deny.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    fs: Option<[Vec<&'static str>; 4]>,
    exec: Option<[Vec<Target>; 2]>,
    offline: bool,
    shell: Option<Vec<Verb>>,
}

pub(crate) fn record() -> impl Strategy<Value = Record> {
    let places = |most| vec(select([DIRECTORIES, PROGRAMS].concat()), 0..=most);
    let target = || {
        prop_oneof![
            select(DIRECTORIES).prop_map(Target::Dir),
            select(PROGRAMS).prop_map(Target::Program),
            select(NAMES).prop_map(Target::Name),
        ]
    };
    let fs = proptest::option::weighted(0.7, [places(3), places(3), places(1), places(1)]);
    let exec = proptest::option::weighted(0.6, [vec(target(), 0..=4), vec(target(), 0..=1)]);
    let shell = proptest::option::of(subsequence(SHELL_VERBS, 0..=2));
    (fs, exec, proptest::bool::weighted(0.2), shell).prop_map(|(fs, exec, offline, shell)| Record {
        fs,
        exec,
        offline,
        shell,
    })
}

impl Record {
    pub(crate) fn without_exclusions(mut self) -> Self {
        self.fs
            .iter_mut()
            .flat_map(|fs| &mut fs[2..])
            .for_each(Vec::clear);
        self.exec.iter_mut().for_each(|[_, deny]| deny.clear());
        Self {
            offline: false,
            ..self
        }
    }

    pub(crate) fn source(&self) -> String {
        fn list<T: Copy>(items: &[T], spell: impl Fn(T) -> String) -> String {
            format!(
                "[{}]",
                items
                    .iter()
                    .map(|item| spell(*item))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        let place = |path| format!("`{} {path}", if path == "/" { "absolute" } else { "cwd" });
        let target = |target| match target {
            Target::Dir(path) => format!("`dir {}", place(path)),
            Target::Program(path) => place(path),
            Target::Name(name) => format!("`name {name}"),
        };
        let fs = self.fs.iter().map(|lists| {
            let [read, write, readonly, deny] = lists.each_ref().map(|places| list(places, place));
            format!("fs: [read: {read}, write: {write}, readonly: {readonly}, deny: {deny}]")
        });
        let exec = self.exec.iter().map(|[allow, deny]| {
            format!(
                "exec: [allow: {}, deny: {}]",
                list(allow, target),
                list(deny, target)
            )
        });
        let net = self.offline.then(|| "net: `offline".to_owned());
        let shell = self
            .shell
            .iter()
            .map(|verbs| format!("shell: {}", list(verbs, |verb| format!("`{verb}"))));
        let fields: Vec<_> = fs.chain(exec).chain(net).chain(shell).collect();
        if fields.is_empty() {
            "()".to_owned()
        } else {
            format!("[{}]", fields.join(", "))
        }
    }

    fn lists(&self, list: usize, path: &[&str]) -> bool {
        self.fs
            .iter()
            .flat_map(|fs| &fs[list])
            .any(|place| under(place, path))
    }

    fn targets(&self, list: usize) -> impl Iterator<Item = Target> {
        self.exec.iter().flat_map(move |exec| exec[list].clone())
    }

    pub(crate) fn against(&self, ask: Ask) -> bool {
        let Ask::Path(access, path, name) = ask else {
            return matches!(ask, Ask::Net) && self.offline;
        };
        let path = [parts(path), parts(name)].concat();
        let vetoes = |target: Target| match target {
            Target::Name(name) => path.last() == Some(&name),
            other => other.matches(&path),
        };
        self.lists(3, &path)
            || (access == Access::Write && self.lists(2, &path))
            || (access == Access::Run && self.targets(1).any(vetoes))
    }
}

/// A base, then the fragments that extend it.
#[derive(Clone, Debug)]
pub(crate) struct Layer(pub Vec<Record>);

pub(crate) fn layers() -> impl Strategy<Value = Vec<Layer>> {
    vec(vec(record(), 1..=2).prop_map(Layer), 0..=3)
}

impl Layer {
    pub(crate) fn policy(&self, world: &World) -> Policy {
        let fragments = self.0[1..]
            .iter()
            .map(|record| world.fragment(&record.source()));
        fragments.fold(world.policy(&self.0[0].source()), Policy::extend)
    }

    fn lists(&self, list: usize, path: &[&str]) -> bool {
        self.0[0].fs.is_none() || self.0.iter().any(|record| record.lists(list, path))
    }

    fn allowed(&self) -> impl Iterator<Item = Target> {
        self.0.iter().flat_map(|record| record.targets(0))
    }

    fn runs(&self, path: &[&str]) -> bool {
        self.0[0].exec.is_none() || self.allowed().any(|target| target.matches(path))
    }

    fn names(&self, path: &[&str]) -> bool {
        self.allowed()
            .any(|target| !matches!(target, Target::Dir("/")) && target.matches(path))
    }

    fn has(&self, verb: Verb) -> bool {
        self.0[0].shell.is_none()
            || self
                .0
                .iter()
                .flat_map(|record| &record.shell)
                .any(|verbs| verbs.contains(&verb))
    }
}

pub(crate) fn stack(layers: &[Layer], world: &World) -> GrantStack {
    layers.iter().fold(GrantStack::root(), |stack, layer| {
        stack.push(layer.policy(world), Origin::default())
    })
}

pub(crate) fn permits(layers: &[Layer], ask: Ask) -> bool {
    let supported = |(index, layer): (usize, &Layer)| match ask {
        Ask::Net => true,
        Ask::Verb(verb) => layer.has(verb),
        Ask::Path(access, path, name) => {
            let path = [parts(path), parts(name)].concat();
            let so_far = &layers[..=index];
            let by_running = so_far.iter().all(|layer| layer.runs(&path))
                && so_far.iter().any(|layer| layer.names(&path));
            let reads = layer.lists(0, &path) || layer.lists(1, &path) || by_running;
            match access {
                Access::Read => reads,
                Access::Write => layer.lists(1, &path),
                Access::Run => reads && layer.runs(&path),
            }
        }
    };
    layers.iter().enumerate().all(supported)
        && !layers
            .iter()
            .flat_map(|layer| &layer.0)
            .any(|record| record.against(ask))
}
