//! Each wire mistake in `ui/` must fail to compile, with the message beside it.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the diff as a user would.

use std::fs;

#[test]
fn mistakes_do_not_compile() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}

/// Anything else is noise to a user, and would tie the expected text to one machine.
#[test]
fn messages_point_only_at_the_users_code() {
    let paths = fs::read_dir("ui").unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "stderr")) {
        let message = fs::read_to_string(&path).unwrap();
        for outside in ["$WORKSPACE", "$RUST", "$CARGO", "__ai", "__field"] {
            assert!(!message.contains(outside), "{} mentions {outside}", path.display());
        }
    }
}
