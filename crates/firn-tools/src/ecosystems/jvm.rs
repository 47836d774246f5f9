//! Java, Maven and Gradle.

use super::words::*;
use crate::authorities::JavaTrust;

pub(super) const TOOLS: &[Tool] = &[JAVA, MAVEN, GRADLE];

const JAVA: Tool = &[CertificatesAt(trust_stores)];

/// In the order in which they count: a later one overrides an earlier.
const OPTIONS: [&str; 6] = [
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "JAVA_OPTS",
    "MAVEN_OPTS",
    "GRADLE_OPTS",
    "_JAVA_OPTIONS",
];
const STORE: &str = "-Djavax.net.ssl.trustStore=";
const PASSWORD: &str = "-Djavax.net.ssl.trustStorePassword=";

/// Under Java's home. It uses the first that exists.
const OWN_STORES: [&str; 3] = [
    "lib/security/jssecacerts",
    "lib/security/cacerts",
    "jre/lib/security/cacerts",
];

/// Each value that a variable gives to a property, with that variable.
fn property<'a>(account: &Account<'a>, start: &str) -> Vec<(&'static str, &'a str)> {
    let words = OPTIONS.into_iter().flat_map(|name| {
        let options = account.variable(name).unwrap_or_default();
        options.split_whitespace().map(move |word| (name, word))
    });
    let value = |(name, word): (_, &'a str)| {
        Some((name, word.strip_prefix(start)?.trim_matches(['"', '\''])))
    };
    words.filter_map(value).collect()
}

fn trust_stores(account: &Account) -> Vec<PathBuf> {
    let stores = property(account, STORE).into_iter();
    stores.map(|(_, path)| path.into()).collect()
}

pub(crate) fn java_trust(account: &Account) -> JavaTrust {
    let own = || {
        let on_path = || {
            let mut programs = account.search_path().map(|it| it.join("java"));
            let program = programs.find(|it| it.is_file())?.canonicalize().ok()?;
            Some(program.parent()?.parent()?.to_owned())
        };
        let home = account
            .variable("JAVA_HOME")
            .map(PathBuf::from)
            .or_else(on_path)?;
        OWN_STORES
            .iter()
            .map(|it| home.join(it))
            .find(|it| it.is_file())
    };
    let mut variables = Vec::from_iter(property(account, STORE).into_iter().map(|(name, _)| name));
    variables.dedup();
    JavaTrust {
        store: trust_stores(account)
            .pop()
            .map(|it| account.ctx.cwd().join(it))
            .or_else(own),
        password: property(account, PASSWORD).pop().map(|(_, it)| it.into()),
        variables,
    }
}

const MAVEN_FILES: SettingsFiles = SettingsFiles {
    files: &[
        home(".m2/settings.xml"),
        named_by(&["MAVEN_HOME", "M2_HOME"]).at("conf/settings.xml"),
        absolute("/etc/maven/settings.xml"),
    ],
    format: Format::MavenXml,
};

/// Only the wrapper heeds the variable.
const WRAPPER_HOME: Spot = home(".m2").moved_by(&["MAVEN_USER_HOME"]);

const MAVEN: Tool = &[
    Cache(home(".m2/repository")),
    Reads(home(".m2/settings.xml")),
    ReadsIf(home(".m2/toolchains.xml"), has_no_login),
    Credentials(home(".m2/settings-security.xml").if_present()),
    StandIn(WRAPPER_HOME.at("wrapper"), "maven"),
    Installed(WRAPPER_HOME.at("wrapper/dists"), 2),
    mirrors(
        &[],
        &MAVEN_FILES,
        &[
            ("settings/mirrors/mirror/url", Words),
            ("settings/*/repository/url", Words),
            ("settings/*/pluginRepository/url", Words),
        ],
    ),
];

const GRADLE_HOME: Spot = home(".gradle").moved_by(&["GRADLE_USER_HOME"]);

const GRADLE_FILES: SettingsFiles = SettingsFiles {
    files: &[GRADLE_HOME.at("gradle.properties")],
    format: Format::Lines,
};

const GRADLE: Tool = &[
    // It holds scripts, compiled scripts and native libraries that every build loads.
    StandIn(GRADLE_HOME, "gradle"),
    Cache(GRADLE_HOME.at("caches/modules-2")),
    Installed(GRADLE_HOME.at("wrapper/dists"), 3),
    Installed(GRADLE_HOME.at("jdks"), 1),
    Reads(GRADLE_HOME.at("gradle.properties")),
    ReadsIf(GRADLE_HOME.at("init.d"), has_no_login),
    ReadsIf(GRADLE_HOME.at("init.gradle"), has_no_login),
    ReadsIf(GRADLE_HOME.at("init.gradle.kts"), has_no_login),
    CertificatesIn(&GRADLE_FILES, &["systemProp.javax.net.ssl.trustStore"]),
];
