//! Work that is nearly all system calls on files.

use anyhow::Result;

use crate::lab::Lab;
use crate::tiers::Job;

pub(crate) fn search(lab: &Lab) -> Result<()> {
    let job = Job {
        name: "`grep -r` over `/usr/include`",
        // Nothing matches, so every file is read to its end. A refusal would give status 2.
        script: "grep -r 'no such text' /usr/include; [ $? = 1 ]",
        rounds: 15,
        targets: [1.25, 2.4],
        ..Job::default()
    };
    job.beside_bare(lab)
}

pub(crate) fn unpack(lab: &Lab) -> Result<()> {
    lab.shell("tar -cf include.tar -C /usr include")?;
    let job = Job {
        name: "Unpack and remove `/usr/include`",
        script: "tar -xf include.tar && rm -r include",
        rounds: 15,
        targets: [1.7, 2.1],
        ..Job::default()
    };
    job.beside_bare(lab)
}

pub(crate) fn make_at_once(lab: &Lab) -> Result<()> {
    let job = Job {
        name: "64 processes making files at once",
        reset: "rm -rf made; mkdir made; cd made; mkdir $(seq 64); sync",
        script: "files=$(seq 200); \
            for d in made/*; do (cd $d && for f in $files; do echo $f >$f; done) & done; wait",
        check: "[ $(find made -type f -size +0 | wc -l) = $((64 * 200)) ]",
        rounds: 11,
        targets: [2.5; 2],
        ..Job::default()
    };
    job.beside_bare(lab)
}
