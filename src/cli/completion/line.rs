//! Finds out, from clap's definition of the commands, what the last word of an unfinished command line stands for.

use clap::{Arg, Command};

#[derive(Clone, Copy)]
pub enum Slot<'a> {
    Subcommand,
    Flag,
    Value(&'a Arg),
}

pub struct Line<'a> {
    /// The names of the subcommands that lead to `command`.
    pub path: Vec<&'a str>,
    pub command: &'a Command,
    /// The flags so far, with their values.
    pub flags: Vec<(&'a Arg, Option<&'a str>)>,
    /// The positional arguments so far.
    pub operands: Vec<&'a str>,
    pub slot: Slot<'a>,
    /// The part of the last word that is being completed.
    pub partial: &'a str,
    /// What stands before it and must be repeated in each candidate: `-o` in `-oj`, or `a,` in `a,b`. Shells keep
    /// `--flag=` by themselves.
    pub kept: &'a str,
}

impl<'a> Line<'a> {
    /// `root` must have been built, so that subcommands know the global flags.
    pub fn read(root: &'a Command, words: &'a [String]) -> Line<'a> {
        let (last, words) = words.split_last().map_or(("", words), |(last, words)| (last.as_str(), words));
        let (path, flags, operands) = Default::default();
        let mut line = Line { path, command: root, flags, operands, slot: Slot::Flag, partial: last, kept: "" };
        let (mut awaiting, mut is_past_flags) = (None, false);
        for word in words.iter().map(String::as_str) {
            if let Some(arg) = awaiting.take() {
                line.flags.push((arg, Some(word)));
            } else if word == "--" && !is_past_flags {
                is_past_flags = true;
            } else if word.starts_with('-') && word != "-" && !is_past_flags {
                line.flags.extend(line.flags_in(word));
                awaiting = line.flags.pop_if(|(arg, value)| value.is_none() && needs_value(arg)).map(|(arg, _)| arg);
            } else if let Some(command) = line.command.find_subcommand(word) {
                line.path.push(command.get_name());
                line.command = command;
            } else {
                line.operands.push(word);
            }
        }
        match awaiting {
            Some(arg) => line.slot = Slot::Value(arg),
            None if last.starts_with('-') && !is_past_flags => line.enter_attached_value(),
            None if line.command.has_subcommands() && line.operands.is_empty() => line.slot = Slot::Subcommand,
            None => line.slot = line.next_operand().map_or(Slot::Flag, Slot::Value),
        }
        line.enter_last_item(last);
        line
    }

    /// The flags in `--name=value`, or in `-Rfvalue`.
    fn flags_in(&self, word: &'a str) -> Vec<(&'a Arg, Option<&'a str>)> {
        let command = self.command;
        if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
            let arg = command.get_arguments().find(|arg| arg.get_long() == Some(name));
            return arg.map(|arg| (arg, value)).into_iter().collect();
        }
        let (mut found, mut letters) = (Vec::new(), word.trim_start_matches('-').chars());
        while let Some(letter) = letters.next() {
            let Some(arg) = command.get_arguments().find(|arg| arg.get_short() == Some(letter)) else { break };
            let rest = letters.as_str();
            if arg.get_action().takes_values() && !rest.is_empty() {
                found.push((arg, Some(rest.strip_prefix('=').unwrap_or(rest))));
                break;
            }
            found.push((arg, None));
        }
        found
    }

    fn enter_attached_value(&mut self) {
        if let Some((arg, Some(value))) = self.flags_in(self.partial).pop() {
            let flag = self.partial.strip_suffix(value).filter(|flag| !flag.ends_with('='));
            (self.slot, self.kept, self.partial) = (Slot::Value(arg), flag.unwrap_or_default(), value);
        }
    }

    fn enter_last_item(&mut self, word: &'a str) {
        let Slot::Value(arg) = self.slot else { return };
        if let Some((_, item)) = arg.get_value_delimiter().and_then(|delimiter| self.partial.rsplit_once(delimiter)) {
            let replaced = if self.kept.is_empty() { self.partial } else { word };
            (self.kept, self.partial) = (replaced.strip_suffix(item).unwrap_or_default(), item);
        }
    }

    fn next_operand(&self) -> Option<&'a Arg> {
        let mut taken = 0_usize;
        self.command.get_positionals().find(|arg| {
            let most = arg.get_num_args().map_or(1, |range| range.max_values());
            taken = taken.saturating_add(most);
            taken > self.operands.len()
        })
    }
}

fn needs_value(arg: &Arg) -> bool {
    !arg.is_require_equals_set() && arg.get_num_args().is_some_and(|range| range.min_values() > 0)
}
