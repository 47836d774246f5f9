//! Which environment variables look like credentials. Only the name is looked at.

/// Marks a credential wherever it stands in the name.
const FRAGMENTS: &[&str] = &[
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "APIKEY",
    "API_KEY",
    "ACCESS_KEY",
    "PRIVATE_KEY",
    "SIGNING_KEY",
    "CONNECTION_STRING",
];

/// Marks one when a word of the name ends so: `GH_TOKEN_2`, `npm_config__authToken`.
const WORD_ENDINGS: &[&str] = &["TOKEN", "CREDENTIAL", "CREDENTIALS"];

/// Marks one only as the last word: git's `GIT_CONFIG_KEY_0` is a setting.
const LAST_WORDS: &[&str] = &[
    "KEY", "KEYS", "PASS", "PWD", "PAT", "AUTH", "CREDS", "JWT", "COOKIE", "DSN",
];

/// Addresses of agents that sign for the user, and sessions of password managers.
const PREFIXES: &[&str] = &[
    "SSH_AUTH_SOCK",
    "SSH_AGENT_PID",
    "GPG_AGENT_INFO",
    "GNOME_KEYRING_",
    "KRB5CCNAME",
    "DOCKER_AUTH_CONFIG",
    "OP_SESSION",
    "BW_SESSION",
];

pub fn looks_like_credential(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let ends_like_one = |word: &str| WORD_ENDINGS.iter().any(|end| word.ends_with(end));
    FRAGMENTS.iter().any(|fragment| name.contains(fragment))
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.split('_').any(ends_like_one)
        || name
            .rsplit_once('_')
            .is_some_and(|(_, last)| LAST_WORDS.contains(&last))
}

#[cfg(test)]
mod tests {
    use super::looks_like_credential;

    #[test]
    fn credentials_are_recognised() {
        let names = "GITHUB_TOKEN TOKEN GH_TOKEN_2 OPENAI_API_KEY STRIPE_KEY AWS_ACCESS_KEY_ID \
            AWS_SECRET_ACCESS_KEY client_secret PGPASSWORD MYSQL_PWD DB_PASS SSH_AUTH_SOCK \
            npm_config__authToken GOOGLE_APPLICATION_CREDENTIALS OP_SESSION_me AZURE_DEVOPS_PAT";
        for name in names.split_whitespace() {
            assert!(looks_like_credential(name), "{name}");
        }
    }

    #[test]
    fn settings_are_not() {
        let names = "PATH PWD OLDPWD HOME KEYTIMEOUT GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 GIT_ASKPASS \
            TOKENIZERS_PARALLELISM MAX_TOKENS XAUTHORITY MONKEY SSL_CERT_FILE https_proxy";
        for name in names.split_whitespace() {
            assert!(!looks_like_credential(name), "{name}");
        }
    }
}
