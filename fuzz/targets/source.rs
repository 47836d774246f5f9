//! Any bytes, as a script, as a profile and as lines at the prompt.

#![no_main]

use std::sync::Arc;

use firn_fuzz::assert_harmless;
use firn_lang::{
    Diagnostic, Purpose, Resolver, Session, Source, check_profile, check_script, examine,
    is_incomplete, spot,
};

/// A form feed starts the next file, and a module's name is its number.
struct Files<'a>(Vec<&'a str>);

impl Resolver for Files<'_> {
    fn resolve(&mut self, _: &Source, path: &str) -> Result<Arc<Source>, String> {
        let text = path
            .parse()
            .ok()
            .and_then(|number: usize| self.0.get(number));
        let source = text.map(|text| Source::new(path, *text));
        source.ok_or_else(|| "no such file".to_owned())
    }
}

fn explain(error: &Diagnostic) {
    let report = error.render(false);
    assert_harmless(&report);
    assert!(error.location().is_some(), "{report}");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(all) = Source::from_bytes("all", bytes.to_vec()) else {
        return;
    };
    let mut files = Files(all.text().split('\x0c').collect());
    let first = Source::new("0", files.0[0]);

    let script = check_script(first.clone(), &mut files).inspect_err(explain);
    assert!(!(script.is_ok() && is_incomplete(files.0[0])));
    let findings = examine(&first, Purpose::Script, &mut files);
    assert!(script.is_ok() || !findings.errors.is_empty());
    let cursor = first.text().floor_char_boundary(first.text().len() / 2);
    assert!(
        first
            .text()
            .get(spot::find(first.text(), cursor).range)
            .is_some()
    );
    let _ = check_profile(first, &mut files).inspect_err(explain);

    let mut session = Session::new();
    for line in files.0.clone() {
        let before: Vec<_> = session.names().map(str::to_owned).collect();
        if let Err(error) = session.check(Source::new("line", line), &mut files) {
            explain(&error);
            assert!(session.names().eq(&before), "a refused line bound a name");
        }
    }
    for name in session.names() {
        assert!(session.type_of(name).is_some(), "{name} has no type");
    }
});
