//! The scripts of `completion`, in real shells.

use super::{home, isolated, silent_server, stdout};

/// What is typed after the program's name, and what a tab makes of it.
const CASES: [(&str, &str); 7] = [
    ("ch", "check"),
    ("check -o sa", "check -o sarif"),
    ("check --output=sa", "check --output=sarif"),
    ("check --context arn:aws:e", "check --context arn:aws:eks:staging"),
    ("check --rule hook-blocking,cold", "check --rule hook-blocking,cold-start-cycle"),
    ("check -f see", "check -f seed.yaml"),
    ("check -f ~/seed.yaml -n ky", "check -f ~/seed.yaml -n kyverno"),
];

/// Types each case and a tab on a terminal, then has the shell print the line instead of running it.
fn press_tab(shell: &str, flags: &[&str], setup: &str) {
    let (_server, address) = silent_server();
    let home = home(&address);
    let mut command = isolated(shell, home.path());
    command.args(flags).env("TERM", "vt100");
    let mut terminal = rexpect::session::spawn_command(command, Some(120_000)).unwrap();
    let source = format!("source <(kubectl-extguard completion {shell})");
    terminal.send_line(&format!("set -o emacs; {setup}; {source}; PS1=ready$((6*7))")).unwrap();
    for (typed, completed) in CASES.into_iter().chain([("check -o see", "check -o see")]) {
        terminal.exp_string("ready42").unwrap();
        terminal.send_line(&format!("kubectl-extguard {typed}\t\x01echo @$((6*7))@ \x05 @$((6*7))@")).unwrap();
        terminal.exp_string("@42@ ").unwrap();
        let line = terminal.exp_string(" @42@").unwrap().replace(home.path().to_str().unwrap(), "~");
        assert_eq!(line, format!("kubectl-extguard {completed}"));
    }
    // An interactive shell ignores the signal with which the terminal would end it.
    terminal.send_line("exit").unwrap();
    terminal.exp_eof().unwrap();
}

#[test]
fn a_tab_completes_in_bash() {
    press_tab("bash", &["--norc", "--noprofile"], "stty echo");
}

#[test]
#[ignore = "needs zsh: use tests/run"]
fn a_tab_completes_in_real_zsh() {
    press_tab("zsh", &["-f"], "stty echo; autoload -U compinit; compinit -u -D");
}

#[test]
#[ignore = "needs fish: use tests/run"]
fn the_same_is_offered_in_real_fish() {
    let (_server, address) = silent_server();
    let home = home(&address);
    for (typed, completed) in CASES {
        let script = format!("kubectl-extguard completion fish | source; complete -C 'kubectl-extguard {typed}'");
        let offered = stdout(isolated("fish", home.path()).args(["--no-config", "-c", &script]));
        let words: Vec<&str> = offered.lines().filter_map(|line| line.split('\t').next()).collect();
        assert_eq!(words, [completed.rsplit(' ').next().unwrap()], "{typed}");
    }
}
