//! Small pieces of the sentences and commands that findings are made of.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use jiff::Timestamp;

use super::{Gap, ObjectRef};

/// `1 workload`, `3 workloads`.
pub fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{number} {stem}ies"),
        _ if noun.ends_with(['s', 'x']) => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// For the signed counts of budgets and workloads.
pub fn pods(number: i64) -> String {
    count(usize::try_from(number).unwrap_or(0), "pod")
}

/// `a`, `a and b`, `a, b, c and 7 more`.
pub fn listing<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut words: Vec<String> = items.by_ref().take(most.saturating_add(1)).map(|item| item.to_string()).collect();
    let left = items.count();
    if left > 0 {
        words.pop();
        words.push(format!("{} more", left + 1));
    }
    match words.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// In kubectl's style: `45s`, `12m`, `5h`, `3d`.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    match now.duration_since(since).as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// One sentence for each reason why something could not be read.
pub fn gaps(gaps: &BTreeSet<Gap>) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for gap in gaps {
        by_reason.entry(&gap.reason).or_default().push(&gap.resource);
    }
    by_reason.iter().map(|(reason, resources)| format!("Could not read {}: {reason}", listing(resources, 6))).collect()
}

/// A command line for a POSIX shell, in which every word stays one word.
pub fn shell<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let mut quoted = Vec::new();
    for word in words {
        let word = word.as_ref();
        // shlex would quote `--type=json` and `a,b` too, which no shell needs in an argument.
        if !word.is_empty() && word.chars().all(|each| each.is_ascii_alphanumeric() || "-_./=:,@+".contains(each)) {
            quoted.push(word.to_owned());
        } else {
            // Only a NUL can make it fail, and that is allowed.
            quoted.push(quoter.quote(word).unwrap_or_default().into_owned());
        }
    }
    quoted.join(" ")
}

/// `kubectl VERB TYPE/NAME -n NAMESPACE REST`. The verb may be several words, such as `extguard why`.
pub fn kubectl(verb: &str, object: &ObjectRef, rest: &[&str]) -> String {
    let name = object.type_and_name();
    let mut words: Vec<&str> = ["kubectl"].into_iter().chain(verb.split(' ')).chain([name.as_str()]).collect();
    if !object.namespace.is_empty() {
        words.extend(["-n", &object.namespace]);
    }
    if let Some(context) = &object.cluster {
        words.extend(["--context", context]);
    }
    shell(words.iter().chain(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_end_in_a_count() {
        assert_eq!(listing(1..=1, 2), "1");
        assert_eq!(listing(1..=3, 2), "1, 2 and 3");
        assert_eq!(listing(1..=9, 2), "1, 2 and 7 more");
    }

    #[test]
    fn a_shell_reads_back_the_same_words() {
        let words = ["plain", "", "two words", "it's", "$(id)", "a;b", "\"\\", "~", "#x", "line\nbreak"];
        assert_eq!(shlex::split(&shell(words)).unwrap(), words);
    }
}
