//! The hosts and seals that follow from the keys, logins and gateways which a user has.

use super::{KEY, TELLTALE, with_agent};
use crate::fixture::Fixture;
use crate::outcome::Outcome;

/// `before` is shell text, in which `$K` is a key.
fn planned(fixture: &Fixture, before: &str, arguments: &str) -> Outcome {
    let outcome = fixture.sh(&format!(
        "K={KEY}; {before} $FIRN agent --dry-run {arguments}"
    ));
    outcome.succeeds().lacks(TELLTALE).lacks("no key or login");
    outcome
}

#[test]
fn each_key_is_sealed_for_its_own_provider_alone() {
    for name in ["opencode", "aider"] {
        let keys = "ANTHROPIC_API_KEY=$K OPENROUTER_API_KEY=$K GROQ_API_KEY=";
        planned(&with_agent(name, ""), keys, name)
            .says("--seal ANTHROPIC_API_KEY=api.anthropic.com ")
            .says("--seal OPENROUTER_API_KEY=openrouter.ai ")
            .lacks("groq")
            .lacks("api.openai.com");
    }
}

#[test]
fn a_login_opens_its_hosts_and_seals_nothing() {
    for (name, file, text, host) in [
        (
            "claude",
            ".claude/.credentials.json",
            "accessToken",
            "claude.ai",
        ),
        (
            "codex",
            ".codex/auth.json",
            r#"{"access_token"}"#,
            "chatgpt.com",
        ),
        (
            "gemini",
            ".gemini/oauth_creds.json",
            "refresh_token",
            "cloudcode-pa.googleapis.com",
        ),
        (
            "opencode",
            ".local/share/opencode/auth.json",
            r#""groq""#,
            "api.groq.com",
        ),
        (
            "aider",
            ".aider/oauth-keys.env",
            "OPENROUTER_API_KEY=",
            "openrouter.ai",
        ),
    ] {
        let fixture = with_agent(name, "");
        fixture.write(fixture.home.join(file), format!("{text} {KEY}"));
        planned(&fixture, "", name)
            .says(&format!("--allow-host {host} "))
            .lacks("--seal");
    }
}

#[test]
fn beside_a_login_a_key_is_sealed_unless_the_user_has_turned_it_down() {
    let fixture = with_agent("claude", "");
    fixture.write("../home/.claude/.credentials.json", "accessToken");
    let with_key =
        |flags: &str| planned(&fixture, "ANTHROPIC_API_KEY=$K", &format!("claude {flags}"));
    with_key("")
        .says("--seal ANTHROPIC_API_KEY=")
        .says("claude.ai");
    with_key("--drop-env 'ANTHROPIC_*'").lacks("--seal");
    let answer = format!(
        r#"{{"customApiKeyResponses": {{"rejected": ["{}"]}}}}"#,
        &KEY[4..]
    );
    fixture.write("../home/.claude.json", answer);
    with_key("").lacks("--seal").lacks("apiKeyHelper");
}

#[test]
fn a_gateway_gets_the_key_in_the_providers_place() {
    let gateway = "OPENAI_API_KEY=$K OPENAI_BASE_URL=https://me:dummyvalue@gateway.test:8443/v1";
    planned(&with_agent("codex", ""), gateway, "codex")
        .says("--seal OPENAI_API_KEY=gateway.test:8443 ")
        .says(r#"base_url="$OPENAI_BASE_URL""#)
        .lacks("api.openai.com");

    let claude = with_agent("claude", "");
    let settings = r#"{"env": {"ANTHROPIC_BASE_URL": "https://gateway.test"}}"#;
    claude.write(".claude/settings.json", settings);
    planned(&claude, "ANTHROPIC_AUTH_TOKEN=$K", "claude").lacks("gateway.test");
    claude.write("../home/.claude/settings.json", settings);
    planned(&claude, "ANTHROPIC_AUTH_TOKEN=$K", "claude")
        .says("--seal ANTHROPIC_AUTH_TOKEN=api.anthropic.com,gateway.test ");
}

#[test]
fn a_key_for_a_gateway_without_tls_is_passed_with_a_warning() {
    let gateway = "ANTHROPIC_API_KEY=$K ANTHROPIC_BASE_URL=http://localhost:4000";
    planned(&with_agent("claude", ""), gateway, "claude")
        .says("--allow-port 4000 --keep-env ANTHROPIC_API_KEY")
        .says("ANTHROPIC_API_KEY is not sealed");
}

#[test]
fn codex_keeps_the_provider_that_its_user_chose() {
    let fixture = with_agent("codex", "");
    let with_key = || planned(&fixture, "OPENAI_API_KEY=$K", "codex");
    with_key().says("env_key=OPENAI_API_KEY");
    let settings =
        "model_provider = 'own'\n[model_providers.own]\nbase_url = 'http://localhost:11434'";
    fixture.write("../home/.codex/config.toml", settings);
    with_key()
        .lacks("model_provider")
        .says("--allow-port 11434");
    with_key().says("--seal OPENAI_API_KEY=api.openai.com ");
}

#[test]
fn codexs_key_goes_only_to_the_providers_that_name_it() {
    let fixture = with_agent("codex", "");
    let settings = "\u{feff}model_provider = 'own'\r
        [model_providers]\r
        own = { env_key = 'OPENAI_API_KEY', base_url = 'https://own.test' }\r
        other = { env_key = 'OTHER_KEY', base_url = 'https://other.test' }\r
        local.base_url = 'http://localhost:1234'\r
    ";
    fixture.write("../home/.codex/config.toml", settings);
    planned(&fixture, "OPENAI_API_KEY=$K", "codex")
        .says("--seal OPENAI_API_KEY=api.openai.com,own.test ")
        .says("--allow-host other.test")
        .lacks("model_provider=firn");
}

#[test]
fn only_codexs_profile_in_use_chooses_its_provider() {
    let fixture = with_agent("codex", "");
    let with_settings = |top: &str| {
        let settings = format!("{top}\n[profiles.work]\nmodel_provider = 'own'");
        fixture.write("../home/.codex/config.toml", settings);
        planned(&fixture, "OPENAI_API_KEY=$K", "codex")
    };
    with_settings("").says("model_provider=firn");
    with_settings("profile = 'work'").lacks("model_provider=firn");
}

#[test]
fn a_relative_directory_of_state_is_refused() {
    let run = with_agent("claude", "").sh("CLAUDE_CONFIG_DIR=state $FIRN agent claude --keyless");
    run.exits(125).says("CLAUDE_CONFIG_DIR is a relative path");
}

#[test]
fn the_users_own_word_on_a_key_stands() {
    let fixture = with_agent("gemini", "");
    let with_key = |flags: &str| planned(&fixture, "GEMINI_API_KEY=$K", &format!("gemini {flags}"));
    with_key("--keep-env GEMINI_API_KEY").lacks("--seal");
    with_key("--seal GEMINI_API_KEY=a.test").lacks("GEMINI_API_KEY=generative");
}

#[test]
fn a_fifo_in_the_place_of_a_login_holds_nothing_up() {
    let fixture = with_agent("codex", "");
    let run = fixture.sh("mkdir ~/.codex; mkfifo ~/.codex/auth.json; $FIRN agent codex");
    run.exits(125).says("no key or login");
}
