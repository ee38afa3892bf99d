//! What `rjfr` says about itself.

use jfr_testing::workplace::Workplace;

#[test]
fn version_prints_the_bare_number_as_the_jdk_does() {
    let said = Workplace::new().rjfr("version").succeeds();
    assert_eq!(said, concat!(env!("CARGO_PKG_VERSION"), "\n"));
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "ZSH", "fish"] {
        let script = Workplace::new().rjfr(&format!("completions {shell}")).succeeds();
        assert!(script.contains("disassemble") && script.contains("stack-depth"), "{shell}");
    }
}
