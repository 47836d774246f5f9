//! A parallel build of Lua, from its C sources.

use std::thread::available_parallelism;

use anyhow::Result;

use super::TARGETS;
use crate::lab::Lab;
use crate::tiers::Job;
use crate::tools::require;

/// Cargo only fetches the sources.
const MANIFEST: &str = r#"
package = { name = "sources", version = "0.1.0", edition = "2024" }
dependencies = { lua-src = "=547.0.0" }
workspace = {}
"#;

const MAKEFILE: &str = "\
CFLAGS = -O2 -DLUA_USE_POSIX
LDLIBS = -lm
main: $(patsubst %.c,%.o,$(wildcard *.c))
";

/// The crate has the library without its interpreter.
const MAIN: &str = r#"
#include "lauxlib.h"
#include "lualib.h"

int main(int count, char **words) {
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    return count != 2 || luaL_dostring(lua, words[1]);
}
"#;

pub(crate) fn parallel_build(lab: &Lab) -> Result<()> {
    require("make", "GNU make")?;
    require("cc", "a C compiler, such as gcc")?;
    require("cargo", "Rust")?;
    lab.write("sources/Cargo.toml", MANIFEST)?;
    lab.write("sources/src/lib.rs", "")?;
    lab.shell("cd ../sources; cargo vendor --quiet --respect-source-config; cp vendor/lua-src/lua-5.4.7/* ../project")?;
    lab.write("project/Makefile", MAKEFILE)?;
    lab.write("project/main.c", MAIN)?;
    let make = format!("make -j{}", available_parallelism()?);
    let job = Job {
        name: &format!("`{make}` of Lua 5.4"),
        reset: "rm -f main *.o",
        script: &make,
        check: "[ $(./main 'print(6 * 7)') = 42 ]",
        rounds: 5,
        targets: TARGETS,
        ..Job::default()
    };
    job.beside_bare(lab)
}
