//! A program on a pseudo-terminal of a given size, seen through a terminal emulator as a person would see it.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};

use rexpect::process::{PtyProcess, WaitStatus};

use super::wait::PATIENCE;
use super::{Args, Lab};

/// Steps chain: `screen.shows("? Open").choose("roles")`.
pub struct Screen {
    process: PtyProcess,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    /// How many bytes the program has written.
    pub written: usize,
}

impl Lab {
    /// The program on a terminal of 24 rows.
    pub fn screen(&self, columns: u16, args: impl Args) -> Screen {
        let mut command = self.plane.isolated(Path::new("/bin/sh"));
        // rexpect leaves the size at zero and the echo off, which no person's terminal has.
        command.args(["-c", &format!("stty rows 24 cols {columns} echo && exec \"$0\" \"$@\"")]);
        command.arg(env!("CARGO_BIN_EXE_kubectl-extguard")).args(args.words());
        command.env("KUBECONFIG", self.kubeconfig()).env("TERM", "xterm").env_remove("NO_COLOR");
        let process = PtyProcess::new(command).unwrap();
        let (mut reader, keyboard) = (process.get_file_handle().unwrap(), process.get_file_handle().unwrap());
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                let _ = sender.send(buffer[..length].to_vec());
            }
        });
        let emulator = vt100::Parser::new(24.try_into().unwrap(), columns.try_into().unwrap(), 0);
        Screen { process, keyboard, output, emulator, written: 0 }
    }
}

impl Screen {
    pub const ESC: &str = "\x1b";
    pub const CLEAR_LINE: &str = "\x15";

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits until the screen has this text, perhaps broken over several rows.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| {
            screen.rows().join(" ").split_whitespace().collect::<Vec<_>>().join(" ").contains(text)
        })
    }

    /// Waits until the cursor is in a prompt that begins with this question.
    #[track_caller]
    pub fn asks(&mut self, question: &str) -> &mut Self {
        self.wait_until(question, |screen| screen.prompt().starts_with(&format!("? {question}")))
    }

    /// Filters a list down to a row, and takes it.
    #[track_caller]
    pub fn choose(&mut self, question: &str, name: &str) -> &mut Self {
        self.asks(question).press(name);
        self.wait_until(name, |screen| screen.prompt().ends_with(name) && screen.selected().contains(name)).press("\r")
    }

    #[track_caller]
    pub fn confirm(&mut self) -> &mut Self {
        self.asks("y/N").shows("in context lab?").press("y\r")
    }

    pub fn rows(&self) -> Vec<String> {
        let screen = self.emulator.screen();
        screen.rows(0, screen.size().1.get()).map(|row| row.trim_end().to_owned()).collect()
    }

    /// The row that the cursor is in.
    pub fn prompt(&self) -> String {
        self.rows().swap_remove(self.emulator.screen().cursor_position().0.into())
    }

    pub fn selected(&self) -> String {
        self.rows().into_iter().find(|row| row.starts_with('❯')).unwrap_or_default()
    }

    /// Every state that is waited for must also be tidy: no row but a command has run over the edge, and no prompt has
    /// left a copy behind.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, is_reached: impl Fn(&Screen) -> bool) -> &mut Self {
        while !is_reached(self) {
            assert!(self.read(), "expected {what:?} on:\n{}", self.rows().join("\n"));
        }
        let rows = self.rows();
        for (row, index) in rows.iter().zip(0..) {
            let is_command = row.contains("kubectl ") || (index > 0 && self.emulator.screen().row_wrapped(index - 1));
            assert!(
                is_command || !self.emulator.screen().row_wrapped(index),
                "{row:?} runs over:\n{}",
                rows.join("\n")
            );
        }
        for mark in ["? ", "❯ "] {
            assert!(rows.iter().filter(|row| row.starts_with(mark)).count() <= 1, "a stale copy:\n{}", rows.join("\n"));
        }
        self
    }

    /// False once the program has ended, or has been silent for too long.
    fn read(&mut self) -> bool {
        let Ok(bytes) = self.output.recv_timeout(PATIENCE) else { return false };
        self.written += bytes.len();
        self.emulator.process(&bytes);
        true
    }

    #[track_caller]
    pub fn exits(&mut self, code: i32) {
        while self.read() {}
        let status =
            super::wait_for("the program ends", || self.process.status().filter(|it| *it != WaitStatus::StillAlive));
        assert!(matches!(status, WaitStatus::Exited(_, it) if it == code), "{status:?}:\n{}", self.rows().join("\n"));
    }

    /// From the main menu: takes the last run back, and leaves.
    #[track_caller]
    pub fn undo_and_quit(&mut self) {
        self.choose("Open", "history").asks("Run").press("\r").choose("Action", "undo").confirm();
        self.shows("As a command: kubectl extguard undo").asks("Run").shows("undone").press(Self::ESC);
        self.asks("Open").press(Self::ESC).exits(0);
    }
}
