//! Runs the built program in a scratch folder, where it can reach no cluster and no file of the user's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_kubectl-extguard");

/// The root of this repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Runs a command line that needs no file, or names its files by absolute paths.
pub fn run(command_line: &str) -> Run {
    Folder::new().run(command_line)
}

/// The program's working folder and home. Its kubeconfig is the file `kubeconfig`, its standard input the file
/// `stdin`, and its journals are in `state/extguard`. None of them exists unless a test writes it.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    /// A folder with these files, each given as its name and its content.
    pub fn with<C: AsRef<[u8]>>(files: &[(&str, C)]) -> Folder {
        let folder = Folder::new();
        for (name, content) in files {
            folder.write(name, content);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The command line is split into words as a shell would split it.
    pub fn run(&self, command_line: &str) -> Run {
        self.run_words(&shlex::split(command_line).unwrap())
    }

    pub fn run_words(&self, words: &[String]) -> Run {
        Run::of(self.command().args(words))
    }

    /// For a test that sets variables or streams of its own. [`Run::of`] runs it.
    pub fn command(&self) -> Command {
        let mut command = Command::new(PROGRAM);
        command.current_dir(self.0.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.0.path()).env("KUBECONFIG", "kubeconfig").env("XDG_STATE_HOME", self.path("state"));
        command.stdin(fs::File::open(self.path("stdin")).map_or_else(|_| Stdio::null(), Stdio::from));
        command
    }
}

/// How the program ended, and what it printed.
#[derive(Debug)]
pub struct Run {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Run {
        let output = command.output().unwrap();
        Run {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts the exit status, and that either stream holds `text`.
    #[track_caller]
    pub fn says(self, code: i32, text: &str) -> Run {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert!(printed.contains(text), "no {text:?} in:\n{printed}");
        self.exits(code)
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn notes(self, text: &str) -> Run {
        assert!(self.stderr.contains(text), "no {text:?} in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{error} in:\n{}{}", self.stdout, self.stderr),
        }
    }

    /// One field of each entry in a list of the JSON report, such as the `rule` of each of the `findings`.
    #[track_caller]
    pub fn column(&self, list: &str, field: &str) -> Vec<String> {
        items(&self.json()[list]).iter().map(|entry| text(&entry[field]).to_owned()).collect()
    }
}

/// The entries of a JSON array, or none if the value is something else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON string, or the empty string if the value is something else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
