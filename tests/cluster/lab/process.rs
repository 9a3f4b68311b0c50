//! Child processes that cannot outlive the test.

use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::run::Run;
use super::wait::{PATIENCE, wait_until, wait_within};

/// A process group that is killed, and a folder that is removed, however the test process ends.
///
/// Its leader reads a pipe that only the test process holds, so it notices even a SIGKILL.
pub struct Watchdog(Child);

impl Watchdog {
    pub fn start(folder: &Path) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"read -r _; rm -rf "$1"; kill -s KILL 0"#, "watchdog"]).arg(folder).process_group(0);
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("sh starts"))
    }

    pub fn guard(&self, command: &mut Command) {
        command.process_group(pid(&self.0).as_raw());
    }

    pub fn kill_all(&self) {
        let _ = killpg(pid(&self.0), Signal::SIGKILL);
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.kill_all();
        let _ = self.0.wait();
    }
}

/// A command that runs in `home`, and inherits no kubeconfig, proxy or cache from whoever runs the tests.
pub fn isolated(program: &Path, home: &Path) -> Command {
    let mut command = Command::new(program);
    let inherited = std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "LLVM_PROFILE_FILE");
    command.env_clear().envs(inherited).current_dir(home).env("HOME", home);
    // Trades memory for the CPU time that Go's collector would take.
    command.env("GOGC", "400");
    // With more threads, Go spends a third of its time looking for work. A benchmark needs a server as users have it.
    if std::env::var_os("EXTGUARD_BENCHMARK").is_none() {
        command.env("GOMAXPROCS", "1");
    }
    command
}

/// A running program whose output is collected. Dropping it kills it.
pub struct Process {
    child: Child,
    command: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn spawn(command: Command) -> Self {
        Self::spawn_reading(command, Stdio::null())
    }

    pub(super) fn spawn_reading(mut command: Command, stdin: Stdio) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        // A lab's commands run in its folder, which the watchdog removes.
        let folder = command.get_current_dir().map_or_else(std::env::temp_dir, Path::to_path_buf);
        let output = || tempfile::Builder::new().prefix(".output").tempfile_in(&folder).unwrap();
        let (stdout, stderr) = (output(), output());
        let append = |file: &NamedTempFile| File::options().append(true).open(file).unwrap();
        let child = command.stdin(stdin).stdout(append(&stdout)).stderr(append(&stderr)).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {line}: {error}"));
        Self { child, command: line, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn signal(&self, signal: Signal) {
        kill(pid(&self.child), signal).unwrap();
    }

    /// Waits until it has printed this on either stream.
    #[track_caller]
    pub fn wait_for_output(&mut self, wanted: &str) {
        wait_until(&format!("`{}` prints {wanted:?}", self.command), || {
            let running = self.is_running();
            let output = self.stdout() + &self.stderr();
            assert!(running || output.contains(wanted), "`{}` ended without {wanted:?}:\n{output}", self.command);
            output.contains(wanted)
        });
    }

    #[track_caller]
    pub fn wait(self) -> Run {
        self.wait_within(PATIENCE)
    }

    #[track_caller]
    pub fn wait_within(mut self, patience: Duration) -> Run {
        let status = wait_within(patience, &format!("`{}` ends", self.command), || self.child.try_wait().unwrap());
        let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap();
        Run { command: self.command.clone(), code, stdout: self.stdout(), stderr: self.stderr() }
    }

    /// SIGKILL.
    pub fn kill(mut self) -> Run {
        self.child.kill().unwrap();
        self.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let stderr = self.stderr();
            let mut tail: Vec<_> = stderr.lines().rev().take(12).collect();
            tail.reverse();
            eprintln!("--- last words of {:.100}\n{}", self.command, tail.join("\n"));
        }
    }
}

fn pid(child: &Child) -> Pid {
    Pid::from_raw(child.id().try_into().unwrap())
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}
