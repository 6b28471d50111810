use crate::support::run;

#[test]
fn each_shell_gets_a_script_that_knows_the_subcommands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(run(&[&"completions", &shell]).exits(0).stdout.contains("completions"), "{shell}");
    }
}
