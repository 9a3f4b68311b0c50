//! Runs the program under test, kubectl and Helm against a lab.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::census::Census;
use super::control_plane::HARNESS;
use super::{Args, Lab, Run, Terminal, tool};

const PROGRAM: &str = env!("CARGO_BIN_EXE_kubectl-extguard");

impl Lab {
    /// Runs the program to its end, with no terminal, whatever its exit status. After a `delete` it asserts that all
    /// that disappeared was in the preview, as do [`Lab::extguard_as`] and [`Terminal::finish`].
    #[track_caller]
    pub fn extguard(&self, args: impl Args) -> Run {
        self.extguard_as(&self.kubeconfig(), args)
    }

    #[track_caller]
    pub fn extguard_as(&self, kubeconfig: &Path, args: impl Args) -> Run {
        let census = Census::before(self, &args.words());
        let mut command = self.command(args);
        command.env("KUBECONFIG", kubeconfig);
        let run = Run::of(command);
        if let Some(census) = census {
            census.assert_within_preview(&run);
        }
        run
    }

    /// The program, set up for this lab and not yet started. It runs in [`Lab::dir`], and ends with the lab.
    pub fn command(&self, args: impl Args) -> Command {
        self.client(Path::new(PROGRAM), &self.kubeconfig(), args)
    }

    pub fn terminal(&self, args: impl Args) -> Terminal {
        // It leads a session of its own, so it cannot join the watchdog's group: a hang-up ends it instead.
        let mut command = self.plane.isolated(Path::new(PROGRAM));
        command.args(args.words()).env("KUBECONFIG", self.kubeconfig());
        let census = Census::before(self, &args.words());
        Terminal::spawn(command).held_to(census)
    }

    /// The program's `XDG_STATE_HOME`.
    pub fn state_home(&self) -> PathBuf {
        self.plane.state_home()
    }

    /// Runs kubectl, and asserts that it succeeds.
    #[track_caller]
    pub fn kubectl(&self, args: impl Args) -> Run {
        self.try_kubectl(args).exits(0)
    }

    #[track_caller]
    pub fn try_kubectl(&self, args: impl Args) -> Run {
        Run::of(self.tool_command("kubectl", args))
    }

    /// Runs Helm, and asserts that it succeeds.
    #[track_caller]
    pub fn helm(&self, args: impl Args) -> Run {
        Run::of(self.tool_command("helm", args)).exits(0)
    }

    /// An installed tool, acting as the harness: [`Lab::requests`] leaves out what it does.
    pub fn tool_command(&self, name: &str, args: impl Args) -> Command {
        self.client(&tool(name), &self.plane.kubeconfig(HARNESS), args)
    }

    /// Any program, with this kubeconfig and not yet started. It ends with the lab.
    pub fn client(&self, program: &Path, kubeconfig: &Path, args: impl Args) -> Command {
        let mut command = self.plane.guarded(program);
        command.args(args.words()).env("KUBECONFIG", kubeconfig);
        command
    }
}
