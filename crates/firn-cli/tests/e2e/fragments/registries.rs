//! `registries` with real clients. Every mirror is started here, on loopback.

use super::TIERS;
use crate::fixture::{FIRN, Fixture, Run, SECRET};
use crate::network::Site;

const EXTEND: &str = "--extend=registries";

fn fetch(url: &str) -> String {
    format!("curl -sf {url}")
}

#[test]
fn pip_downloads_from_the_mirror_in_the_users_settings() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let wheel = "demo-1.0-py3-none-any.whl";
    let page = format!("<!DOCTYPE html><a href='/{wheel}'>{wheel}</a>");
    fixture.write("../outside/site/simple/demo/index.html", page);
    let metadata = "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n";
    fixture.write("../outside/demo-1.0.dist-info/METADATA", metadata);
    fixture.write("../outside/demo-1.0.dist-info/WHEEL", "Wheel-Version: 1.0");
    let pack = format!("cd ../outside && python3 -m zipfile -c site/{wheel} demo-1.0.dist-info");
    fixture.sh(&pack).succeeds();
    // The empty values override whatever this machine's own settings add.
    let settings = format!(
        "[global]\nindex-url = {}/simple\nextra-index-url =\nfind-links =\nretries = 0\n",
        site.url("127.0.0.1")
    );
    fixture.write("../home/.config/pip/pip.conf", settings);
    let download = "python3 -m pip download -q --disable-pip-version-check --no-cache-dir \
        -d got demo && ls got && rm -r got";
    let listing = format!("{wheel}\n");
    fixture.sh(download).prints(&listing);
    for tier in TIERS {
        let closed = fixture.inside(&[tier, "--allow-host=other.test"], download);
        closed.fails().prints("");
        fixture.inside(&[tier, EXTEND], download).prints(&listing);
    }
}

#[test]
fn a_named_mirror_is_reached_through_the_proxy() {
    let fixture = Fixture::new();
    let site = Site::start(&fixture);
    let (mirror, other) = (site.url("mirror.test"), site.url("other.test"));
    fixture.write("../home/.npmrc", format!("registry={mirror}"));
    let flags = [
        EXTEND,
        "--resolve=mirror.test=127.0.0.1",
        "--resolve=other.test=127.0.0.1",
    ];
    fixture.inside(&flags, &fetch(&mirror)).prints("pong");
    let refused = fixture.inside(&flags, &fetch(&other));
    refused.fails().says("refused to connect to other.test");
}

#[test]
fn the_projects_own_settings_open_nothing() {
    let fixture = Fixture::new();
    let url = Site::start(&fixture).url("127.0.0.1");
    let maven =
        format!("<settings><mirrors><mirror><url>{url}</url></mirror></mirrors></settings>");
    for (file, text) in [
        (".cargo/config.toml", format!("registries.a.index='{url}'")),
        ("pip.conf", format!("[global]\nindex-url={url}")),
        ("uv.toml", format!("index-url='{url}'")),
        (".npmrc", format!("registry={url}")),
        ("go.env", format!("GOPROXY={url}")),
        ("conf/settings.xml", maven),
    ] {
        fixture.write(file, text);
    }
    let project = fixture.project.display();
    for (variable, rest) in [
        ("CARGO_HOME", ".cargo"),
        ("PIP_CONFIG_FILE", "pip.conf"),
        ("UV_CONFIG_FILE", "uv.toml"),
        ("NPM_CONFIG_USERCONFIG", ".npmrc"),
        ("GOENV", "go.env"),
        ("MAVEN_HOME", "."),
    ] {
        let run_in = |directory| {
            fixture.sh(&format!(
                "cd {directory} && {variable}={project}/{rest} \
                 $FIRN run {EXTEND} -- sh -c 'echo started; {}'",
                fetch(&url)
            ))
        };
        run_in("../outside").prints("started\npong");
        run_in(".").fails().prints("started\n");
    }
}

#[test]
fn only_exact_package_hosts_are_open() {
    let fixture = Fixture::new();
    let why = |host| fixture.firn(&["why", EXTEND, "net", &format!("{host}:443")]);
    for host in [
        "static.crates.io",
        "files.pythonhosted.org",
        "registry.npmjs.org",
        "proxy.golang.org",
        "repo.maven.apache.org",
    ] {
        why(host).succeeds();
    }
    for host in ["github.com", "storage.googleapis.com", "upload.pypi.org"] {
        why(host).exits(1);
    }
}

#[test]
fn a_login_is_never_shown_and_a_broken_file_stops_nothing() {
    let fixture = Fixture::new();
    let settings = format!("registry=https://ada:{SECRET}@mirror.test:8443/npm/");
    fixture.write("../home/.npmrc", settings);
    let broken = format!("[registries.a\nindex = 'https://ada:{SECRET}@broken.test");
    fixture.write("../home/.cargo/config.toml", broken);
    for form in [&["show", EXTEND][..], &["show", EXTEND, "--json"]] {
        let shown = fixture.firn(form);
        shown.succeeds().says("mirror.test:8443").is_quiet();
        shown.lacks(SECRET).lacks("ada:").lacks("broken.test");
    }
    fixture.inside(&[EXTEND], "true").succeeds().is_quiet();
}

#[test]
fn a_script_learns_nothing_from_settings_that_it_may_not_read() {
    let fixture = Fixture::new();
    fixture.write("../home/.npmrc", "registry=https://mirror.test");
    let run = |script: &str| fixture.firn(&[&fixture.write("script.ral", script)]);
    let list = "to-json !{package-mirrors}";
    run(list).succeeds().says("mirror.test");
    run(&format!("grant [fs: [read: [`cwd .]]] {{ {list} }}"))
        .succeeds()
        .lacks("mirror.test");
}

#[test]
fn over_an_engine_the_mirrors_are_those_of_its_machine() {
    let fixture = Fixture::new();
    let (near, far) = (Site::start(&fixture), Site::start(&fixture));
    let (near, far) = (near.url("127.0.0.1"), far.url("127.0.0.1"));
    let engine = format!("--engine=env GOPROXY={far} {FIRN} engine");
    let run = |flags: &[&str], url: &str| {
        let script = format!("echo started; {}", fetch(url));
        let mut firn = fixture.command(FIRN);
        firn.env("GOPROXY", &near).args(["run", EXTEND]).args(flags);
        firn.args(["--", "sh", "-c", &script]).outcome()
    };
    run(&[], &near).prints("started\npong");
    run(&[&engine], &far).prints("started\npong");
    run(&[&engine], &near).fails().prints("started\n");
}
