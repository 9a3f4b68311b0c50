//! Runs `kubectl kustomize`.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use crate::model::redact;

const LARGEST_OUTPUT: usize = 256 << 20;
const LONGEST_COMPLAINT: usize = 600;

/// The manifests that the folder builds to, or why it does not.
pub fn build(folder: &Path, timeout: Duration) -> Result<Vec<u8>, String> {
    let mut command = Command::new("kubectl");
    command.args(["kustomize", "--"]).arg(folder);
    // A remote base is fetched with git, which would ask for a password on the terminal.
    command.env("GIT_TERMINAL_PROMPT", "0").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| format!("kubectl, which builds it, cannot be started: {error}"))?;
    let result = finish(&mut child, timeout);
    // Both fail only when it has already ended.
    let _ = child.kill();
    let _ = child.wait();
    result
}

fn finish(child: &mut Child, timeout: Duration) -> Result<Vec<u8>, String> {
    let started = Instant::now();
    let left = || timeout.saturating_sub(started.elapsed());
    let too_slow = || format!("kubectl kustomize did not finish within {timeout:.0?}; --timeout gives it longer");
    let (stdout, stderr) = (collect(child.stdout.take()), collect(child.stderr.take()));

    let manifests = stdout.recv_timeout(left()).map_err(|_| too_slow())?.map_err(|error| error.to_string())?;
    if manifests.len() > LARGEST_OUTPUT {
        return Err("kubectl kustomize printed more than the limit of 256 MiB".into());
    }
    loop {
        match child.try_wait().map_err(|error| error.to_string())? {
            Some(status) if status.success() => return Ok(manifests),
            Some(status) => {
                let printed = stderr.recv_timeout(left()).ok().and_then(Result::ok).unwrap_or_default();
                return Err(complaint(status, &String::from_utf8_lossy(&printed)));
            }
            None if left().is_zero() => return Err(too_slow()),
            None => thread::sleep(Duration::from_millis(2)),
        }
    }
}

/// The thread is not waited for, since a program that kubectl has started can hold the pipe open.
fn collect(pipe: Option<impl Read + Send + 'static>) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::channel();
    if let Some(pipe) = pipe {
        thread::spawn(move || {
            let mut bytes = Vec::new();
            let result = pipe.take(LARGEST_OUTPUT as u64 + 1).read_to_end(&mut bytes);
            sender.send(result.map(|_| bytes))
        });
    }
    receiver
}

/// Kustomize quotes whole patches and values, which may be a Secret's, so its message is cut where a quotation starts.
fn complaint(status: ExitStatus, stderr: &str) -> String {
    let Some(line) = stderr.lines().find_map(|line| line.strip_prefix("error: ").or(line.strip_prefix("Error: ")))
    else {
        return format!("kubectl kustomize failed ({status}); run it to see why");
    };
    let line = redact::urls_in(line);
    let start: String = line.chars().take_while(|each| !"`{[\"".contains(*each)).take(LONGEST_COMPLAINT).collect();
    let ending = if start.len() < line.len() { "... (run it for the whole message)" } else { "" };
    format!("kubectl kustomize says: {start}{ending}")
}
