//! Answering git inside with a sealed form of what the user's helper gives outside.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use firn_grant::Request;
use firn_grant::internal::network::Destination;
use firn_grant::internal::secrets::{SecretUse, has_known_prefix};
use firn_proxy::NetRefusal;

use super::message::{self, Question};
use crate::lender::StackLender;

const PATIENCE: Duration = Duration::from_secs(30);

/// With one of these for a password, the user's name is the token.
const NO_PASSWORD: [&str; 2] = ["", "x-oauth-basic"];

pub(crate) struct Helper {
    lender: StackLender,
    /// A program that asks in a loop opens one of the helper's windows at a time.
    turn: Mutex<()>,
}

impl Helper {
    pub(crate) fn new(lender: StackLender) -> Self {
        let turn = Mutex::default();
        Self { lender, turn }
    }

    pub(crate) fn answer(&self, mut client: UnixStream) -> io::Result<()> {
        client.set_read_timeout(Some(PATIENCE))?;
        let message = io::read_to_string((&client).take(message::LONGEST))?;
        let Some(question) = Question::parse(&message) else {
            return Ok(());
        };
        let request = Request::Secret(SecretUse::GitLogin(question.host.clone()));
        let refusal = match self.lender.credentials.git_logins.contains(&question.host) {
            false => NetRefusal::of_secret_under(&self.lender.stack, request, "no layer lists it"),
            true => match self.login(&question) {
                Ok(lines) => return client.write_all(lines.as_bytes()),
                Err(why) => NetRefusal::of_secret(request, &why),
            },
        };
        (self.lender.report)(&refusal);
        Ok(())
    }

    /// The helper is asked each time, so a token that has expired is renewed.
    fn login(&self, question: &Question<'_>) -> Result<String, String> {
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let outside = self.lender.outside();
        let answer =
            outside.ask_without_project(&["credential", "fill"], question.for_helper().as_bytes());
        let answer = answer.map_err(|error| format!("cannot ask git outside the sandbox: {error}; check that `git credential fill` works there"))?;
        let answer = answer
            .and_then(|it| String::from_utf8(it).ok())
            .unwrap_or_default();
        let value = |key| message::value(&answer, key);
        let (user, password) = value("username").zip(value("password")).ok_or(
            "your credential helper has none; set credential.helper in your own git configuration, and log in once outside firn",
        )?;
        let is_placeholder = NO_PASSWORD.contains(&password);
        let shown = |what, text: &str, is_secret: bool| match is_secret {
            true => self.seal(&question.host, what, text),
            false => Ok(text.to_owned()),
        };
        let user = shown(
            "git's user name",
            user,
            is_placeholder || has_known_prefix(user),
        )?;
        let password = shown("git's password", password, !is_placeholder)?;
        Ok(format!("username={user}\npassword={password}\n"))
    }

    /// Gives the stand-in.
    fn seal(&self, host: &Destination, what: &str, value: &str) -> Result<String, String> {
        let seal = self.lender.stack.seal(what, value.as_ref());
        let seal = seal.map_err(|error| error.to_string())?;
        let stand_in = seal.stand_in().to_owned();
        self.lender.holder.proxy.vault().add_git_login(host, seal);
        Ok(stand_in)
    }
}
