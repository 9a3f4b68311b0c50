//! A program on a real pseudo-terminal.

use std::process::Command;

use rexpect::process::WaitStatus;
use rexpect::reader::Options;
use rexpect::session::{PtySession, spawn_with_options};

use super::census::Census;
use super::run::Run;
use super::wait::PATIENCE;

/// Steps chain: `terminal.expect("Apply?").send_line("y").finish().exits(0)`.
pub struct Terminal {
    session: PtySession,
    command: String,
    transcript: String,
    census: Option<Census>,
}

impl Terminal {
    pub const ENTER: &str = "\r";
    pub const DOWN: &str = "\x1b[B";
    pub const CTRL_C: &str = "\x03";

    pub fn spawn(mut command: Command) -> Self {
        command.env("TERM", "xterm");
        let line = format!("{:?}", command.get_args().collect::<Vec<_>>());
        let options = Options::new().timeout_ms(PATIENCE.as_millis().try_into().ok());
        Self {
            session: spawn_with_options(command, options).unwrap(),
            command: line,
            transcript: String::new(),
            census: None,
        }
    }

    pub(super) fn held_to(self, census: Option<Census>) -> Self {
        Self { census, ..self }
    }

    /// Reads on until this text appears. It must not span a change of colour.
    #[track_caller]
    pub fn expect(&mut self, wanted: &str) -> &mut Self {
        // rexpect makes a character of each byte.
        let wanted_bytes: String = wanted.bytes().map(char::from).collect();
        match self.session.exp_string(&wanted_bytes) {
            Ok(before) => self.transcript += &(before + &wanted_bytes),
            Err(error) => panic!("expected {wanted:?} from {}: {error}\nafter:\n{}", self.command, self.transcript()),
        }
        self
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.session.send(keys).unwrap();
        self.session.flush().unwrap();
        self
    }

    pub fn send_line(&mut self, line: &str) -> &mut Self {
        self.send(line).send(Self::ENTER)
    }

    /// Everything read so far, without escape codes.
    pub fn transcript(&self) -> String {
        let bytes: Vec<_> = self.transcript.chars().filter_map(|byte| u8::try_from(byte).ok()).collect();
        console::strip_ansi_codes(&String::from_utf8_lossy(&bytes)).replace('\r', "")
    }

    /// Waits for the end. The result's `stdout` is the whole transcript.
    #[track_caller]
    pub fn finish(&mut self) -> Run {
        match self.session.exp_eof() {
            Ok(rest) => self.transcript += &rest,
            Err(error) => panic!("{} did not end: {error}\nafter:\n{}", self.command, self.transcript()),
        }
        let code = match self.session.process().wait().unwrap() {
            WaitStatus::Exited(_, code) => code,
            WaitStatus::Signaled(_, signal, _) => 128 + signal as i32,
            other => panic!("{} is {other:?}", self.command),
        };
        let run = Run { command: self.command.clone(), code, stdout: self.transcript(), stderr: String::new() };
        if let Some(census) = &self.census {
            census.assert_within_preview(&run);
        }
        run
    }
}
