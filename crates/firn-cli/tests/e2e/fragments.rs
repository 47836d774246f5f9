//! The built-in fragments that yield to the user's own profiles.

mod gpu;
mod registries;

use crate::fixture::Fixture;
use crate::network::TIERS;

const NAMES: [&str; 2] = ["registries", "gpu"];

const READS_OUTSIDE: &str = "return [fs: [read: [`cwd ../outside]]]";
const READ_IT: &str = "cat ../outside/secret";

#[test]
fn the_users_profile_of_the_same_name_comes_first() {
    for name in NAMES {
        let fixture = Fixture::new();
        fixture.sh(READ_IT).succeeds();
        fixture.inside(&["--extend", name], READ_IT).fails();
        fixture
            .firn(&["show", "--base", name])
            .fails()
            .says("that is a fragment, not a base");

        fixture.write(format!("../home/.config/firn/{name}.ral"), READS_OUTSIDE);
        fixture.inside(&["--extend", name], READ_IT).succeeds();
        fixture.inside(&["--base", name], READ_IT).succeeds();

        let user = format!("let it = use 'firn:{name}'\nreturn $it[profile]");
        let user = fixture.write("../user.ral", user);
        fixture.inside(&["--extend", &user], READ_IT).fails();
    }
}

#[test]
fn an_agents_fragment_does_not_yield() {
    let fixture = Fixture::new();
    let own = fixture.write("../home/.config/firn/codex.ral", READS_OUTSIDE);
    fixture.inside(&["--extend", &own], READ_IT).succeeds();
    fixture.inside(&["--extend", "codex"], READ_IT).fails();
}
