//! The language itself, beside bash.

use anyhow::Result;

use crate::lab::Lab;
use crate::measure::usage;
use crate::row::{absolute, compare};

const LOOP: &str = "echo !{fold { |sum n| return $[$sum + $n * 2] } 0 !{range 0 1000000}}";
const BASH_LOOP: &str = "for ((n = 0; n < 1000000; n++)); do ((sum += n * 2)); done; echo $sum";

pub(crate) fn run(lab: &Lab) -> Result<()> {
    let beside_bash = |rounds, ours, theirs| {
        lab.medians(
            rounds,
            [lab.firn(["-c", ours]), lab.command(["bash", "-c", theirs])],
        )
    };
    let [ours, theirs] = beside_bash(501, "echo a", "echo a")?;
    compare("`-c 'echo a'`", ours, "bash", theirs, Some(1.0));
    let [ours, theirs] = beside_bash(5, LOOP, BASH_LOOP)?;
    compare(
        "A million-step arithmetic loop",
        ours,
        "bash",
        theirs,
        Some(0.33),
    );

    let stream = lab.firn(["-c", "head -c 2G /dev/zero | cat | wc -c"]);
    absolute(
        "A 2 GiB pipeline: peak memory",
        usage(&stream)?.memory,
        "MB",
        15.0,
    );

    let check = |lines: usize| {
        let line = |n| {
            format!("let f{n} = {{ |x| return [value: $[$x + {n}]] }}; echo !{{f{n} 1}}[value]\n")
        };
        let script = lab.write(
            &format!("{lines}.ral"),
            &(0..lines).map(line).collect::<String>(),
        )?;
        anyhow::Ok(lab.firn(["check", &script]))
    };
    let [long, short] = lab.medians(11, [check(10_000)?, check(1000)?])?;
    compare("`check` of 10,000 lines", long, "1,000 lines", short, None);
    Ok(())
}
