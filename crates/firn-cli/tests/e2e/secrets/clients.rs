//! Real clients trust the run's authority unasked, and go on trusting what the user has told them to.

use super::service::{Service, TELLTALE, settings};
use crate::toolchains::with_cargo;

/// `fetch` must print the file at the URL `$1`, sending the token. With `own_trust` before firn, it
/// must also reach a host that is not sealed, whose authority only that setting names.
#[track_caller]
fn check(service: &Service, fetch: &str, own_trust: &str) {
    service.fixture.write("../outside/site/file", "\"private\"");
    let fetch = format!("fetch() {{ {fetch}; }};");
    for flags in settings() {
        let outcome = service.inside(&flags, &format!("{fetch} fetch https://$A/file"));
        outcome.succeeds().says("private").lacks(TELLTALE);
    }
    let both = format!("{fetch} fetch https://$A/file && fetch https://$STRANGER/ping");
    service.inside("$SEAL", &both).fails().says("private");
    let before = format!("CA=$OUTSIDE/stranger-ca.crt; {own_trust}");
    service
        .inside_after(&before, "$SEAL", &both)
        .succeeds()
        .says("private")
        .says("pong");
}

#[test]
fn curl() {
    let fetch = r#"curl -sSf -H "Authorization: $API_TOKEN" $1"#;
    let service = Service::start();
    check(&service, fetch, "CURL_CA_BUNDLE=$CA");
    check(
        &service,
        fetch,
        "mkdir ../certs; cp $CA ../certs; SSL_CERT_DIR=$PWD/../certs",
    );
}

#[test]
fn wget() {
    let fetch = r#"wget -qO- --header "Authorization: $API_TOKEN" $1"#;
    check(&Service::start(), fetch, BOTH);
}

fn python(module: &str, get: &str, own_trust: &str) {
    let service = Service::start();
    let code = format!(
        "import os, sys, {module}\nurl, headers = sys.argv[1], {{'Authorization': os.environ['API_TOKEN']}}\nprint({get})"
    );
    service.fixture.write("fetch.py", code);
    check(&service, "/usr/bin/python3 fetch.py $1", own_trust);
}

const BOTH: &str = "cat $SSL_CERT_FILE $CA >../both.crt; SSL_CERT_FILE=$PWD/../both.crt";

#[test]
fn python_urllib() {
    // Python 3.13 is this strict by default.
    let strict = "(lambda c: setattr(c, 'verify_flags', ssl.VERIFY_X509_STRICT) or c)(ssl.create_default_context())";
    let get = format!("u.urlopen(u.Request(url, headers=headers), context={strict}).read()");
    python("ssl, urllib.request as u", &get, BOTH);
}

#[test]
fn python_requests() {
    python(
        "requests",
        "requests.get(url, headers=headers).text",
        "REQUESTS_CA_BUNDLE=$CA",
    );
}

#[test]
fn python_httpx() {
    python(
        "httpx",
        "httpx.Client(http2=True).get(url, headers=headers).text",
        BOTH,
    );
}

#[test]
fn node() {
    let service = Service::start();
    let code = "fetch(process.argv[2], {headers: {authorization: process.env.API_TOKEN}})
        .then((answer) => answer.text()).then(console.log)";
    service.fixture.write("fetch.js", code);
    check(&service, "node fetch.js $1", "NODE_EXTRA_CA_CERTS=$CA");
}

#[test]
fn go() {
    let service = Service::start();
    let code = r#"package main
import ("io"; "net/http"; "os")
func main() {
    request, _ := http.NewRequest("GET", os.Args[1], nil)
    request.Header.Set("Authorization", os.Getenv("API_TOKEN"))
    answer, err := http.DefaultClient.Do(request)
    if err != nil { panic(err) }
    io.Copy(os.Stdout, answer.Body)
}"#;
    service.fixture.write("fetch.go", code);
    service.sh("go build -o fetch fetch.go").succeeds();
    check(&service, "./fetch $1", BOTH);
}

#[test]
fn gh() {
    check(
        &Service::start(),
        "GH_ENTERPRISE_TOKEN=$API_TOKEN gh api $1",
        BOTH,
    );
}

#[test]
fn java() {
    let service = Service::start();
    let code = r#"import java.net.URI; import java.net.http.*;
public class Fetch {
    public static void main(String[] args) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(args[0])).header("Authorization", System.getenv("API_TOKEN"));
        System.out.println(HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
    }
}"#;
    service.fixture.write("Fetch.java", code);
    service.sh("javac Fetch.java").succeeds();
    let store = |kind: &str, variable: &str| {
        format!(
            "keytool -importcert -noprompt -file $CA -keystore ../{kind} -storetype {kind} -storepass own-password 2>/dev/null; \
             {variable}=\"-Djavax.net.ssl.trustStore=$(realpath ../{kind}) -Djavax.net.ssl.trustStorePassword=own-password\""
        )
    };
    check(
        &service,
        "java Fetch $1",
        &store("jks", "JAVA_TOOL_OPTIONS"),
    );
    let both = "java Fetch https://$A/file && java Fetch https://$STRANGER/ping";
    let before = format!(
        "CA=$OUTSIDE/stranger-ca.crt; {}",
        store("pkcs12", "_JAVA_OPTIONS")
    );
    service
        .inside_after(&before, "$SEAL", both)
        .succeeds()
        .says("private")
        .says("pong");
    // Where firn finds no store, Java gets what the other tools do.
    let script = "java Fetch https://$A/file && java Fetch https://$B/ping";
    service
        .inside_after("JAVA_HOME=/absent", "$SEAL", script)
        .succeeds()
        .says("private")
        .says("pong");
}

/// The user's own file of settings names the only authority, for firn's proxy as for the tool.
const WITHOUT_VARIABLE: &str = "CA=$SSL_CERT_FILE; unset SSL_CERT_FILE;";

#[test]
fn git() {
    let service = Service::start();
    service.fixture.repository("../outside/app");
    let clone = r#"rm -rf app; git -c "http.extraHeader=Authorization: $API_TOKEN" clone -q https://$A/git/app && git -C app log --format=%s"#;
    for flags in settings() {
        service.inside(&flags, clone).succeeds().prints("first\n");
    }
    let before = format!("{WITHOUT_VARIABLE} git config --global http.sslCAInfo $CA;");
    service
        .inside_after(&before, "$SEAL", clone)
        .succeeds()
        .prints("first\n");
}

#[test]
fn npm() {
    let service = Service::start();
    let (fixture, host) = (&service.fixture, service.variable("A"));
    let manifest = r#"{"name": "demo", "version": "1.0.0""#;
    fixture.write("../outside/package/package.json", format!("{manifest}}}"));
    fixture.write("../outside/package/index.js", "console.log('installed')");
    let version = format!(r#"{manifest}, "dist": {{"tarball": "https://{host}/demo.tgz"}}}}"#);
    let listing = format!(
        r#"{{"name": "demo", "dist-tags": {{"latest": "1.0.0"}}, "versions": {{"1.0.0": {version}}}}}"#
    );
    fixture.write("../outside/site/demo", listing);
    fixture.write(
        ".npmrc",
        format!(
            "registry=https://{host}/\n//{host}/:_authToken=${{API_TOKEN}}\nupdate-notifier=false\n"
        ),
    );
    service
        .sh("cd $OUTSIDE; tar czf site/demo.tgz package")
        .succeeds();
    let install = "rm -rf node_modules package*.json; echo {} >package.json; \
        npm install --silent --no-audit --cache $TMPDIR/cache demo && node node_modules/demo";
    for flags in settings() {
        service
            .inside(&flags, install)
            .succeeds()
            .prints("installed\n");
    }
    let before = format!("{WITHOUT_VARIABLE} echo cafile=$CA >~/.npmrc;");
    service
        .inside_after(&before, "$SEAL --read ~/.npmrc", install)
        .succeeds()
        .prints("installed\n");
}

#[test]
fn pip() {
    let service = Service::start();
    crate::network::publish_wheel(&service.fixture);
    let install = "rm -rf lib; python3 -m pip install -q --disable-pip-version-check --no-cache-dir --target lib \
        --index-url https://me:$API_TOKEN@$A/simple demo && python3 lib/demo.py";
    for flags in settings() {
        let outcome = service.inside_after("PIP_CONFIG_FILE=/dev/null", &flags, install);
        outcome.succeeds().prints("installed\n");
    }
    let before = format!(
        "{WITHOUT_VARIABLE} printf '[global]\\ncert = %s\\n' $CA >../pip.conf; PIP_CONFIG_FILE=$(realpath ../pip.conf)"
    );
    service
        .inside_after(&before, "$SEAL", install)
        .succeeds()
        .prints("installed\n");
}

#[test]
fn cargo() {
    let service = Service::start();
    let (fixture, host) = (&service.fixture, service.variable("A"));
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    fixture.write("../outside/demo-1.0.0/Cargo.toml", package("demo"));
    fixture.write("../outside/demo-1.0.0/src/lib.rs", "");
    let settings_of_registry =
        format!(r#"{{"dl": "https://{host}/{{crate}}.crate", "auth-required": true}}"#);
    fixture.write("../outside/site/config.json", settings_of_registry);
    let sum = service
        .sh("cd $OUTSIDE; tar czf site/demo.crate demo-1.0.0; sha256sum site/demo.crate")
        .stdout;
    let entry = format!(
        r#"{{"name": "demo", "vers": "1.0.0", "deps": [], "features": {{}}, "cksum": "{}"}}"#,
        &sum[..64]
    );
    fixture.write("../outside/site/de/mo/demo", entry);
    fixture.write(
        "Cargo.toml",
        package("app") + "[dependencies]\ndemo = { version = '1', registry = 'own' }\n",
    );
    fixture.write("src/lib.rs", "");
    let registry = format!(
        "[registries.own]\nindex = 'sparse+https://{host}/'\ncredential-provider = 'cargo:token'\n"
    );
    fixture.write(".cargo/config.toml", registry);
    let fetch = "rm -f Cargo.lock; CARGO_HOME=$TMPDIR/cargo CARGO_REGISTRIES_OWN_TOKEN=$API_TOKEN cargo fetch";
    let cargo = with_cargo(fixture);
    for flags in settings() {
        service
            .inside_after(&format!("{cargo};"), &flags, fetch)
            .succeeds()
            .says("Downloaded demo");
    }
    let before = format!(
        "{cargo}; {WITHOUT_VARIABLE} printf '[http]\\ncainfo = \"%s\"\\n' $CA >~/.cargo/config.toml;"
    );
    service
        .inside_after(&before, "$SEAL", fetch)
        .succeeds()
        .says("Downloaded demo");
}
