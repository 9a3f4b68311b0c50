//! Why an edge or a dead end is in the graph.

use std::fmt;

use crate::model::{Assumption, ObjectRef, Text};

/// What is said of a waiting object. It keeps the name of what is waited for apart from its words, so that a tree
/// can set that name in bold, and a drawing can leave it out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    /// The part of the waiting object that the clause is about, if its words do not begin with "it" or the like.
    pub subject: Option<Text>,
    pub words: Text,
    pub ending: Ending,
}

/// The name that completes a clause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    /// The words are complete.
    Nothing,
    Object(ObjectRef),
    /// A part of an object, such as one webhook of a configuration.
    Part {
        noun: &'static str,
        name: Text,
    },
}

impl Clause {
    /// "its image comes from" and a Service.
    pub fn naming(words: impl Into<Text>, object: &ObjectRef) -> Clause {
        Clause { subject: None, words: words.into(), ending: Ending::Object(object.clone()) }
    }

    /// "pod creation needs", "webhook" and the webhook's name.
    pub fn naming_part(words: impl Into<Text>, noun: &'static str, name: impl Into<Text>) -> Clause {
        Clause { subject: None, words: words.into(), ending: Ending::Part { noun, name: name.into() } }
    }

    /// Everything that comes before the ending.
    pub fn opening(&self) -> String {
        match &self.subject {
            Some(subject) => format!("{subject} {}", self.words),
            None => self.words.to_string(),
        }
    }
}

impl From<String> for Clause {
    fn from(words: String) -> Clause {
        Clause { subject: None, words: words.into(), ending: Ending::Nothing }
    }
}

impl From<&'static str> for Clause {
    fn from(words: &'static str) -> Clause {
        Clause { subject: None, words: Text::of(words), ending: Ending::Nothing }
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.opening())?;
        match &self.ending {
            Ending::Nothing => Ok(()),
            Ending::Object(object) => write!(f, " {object}"),
            Ending::Part { noun, name } => write!(f, " {noun} {name}"),
        }
    }
}

/// A reason is certain unless it states an assumption.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    pub clause: Clause,
    /// What was seen.
    pub evidence: Vec<String>,
    pub assumptions: Vec<Assumption>,
}

impl Reason {
    pub fn new(clause: impl Into<Clause>) -> Reason {
        Reason { clause: clause.into(), evidence: Vec::new(), assumptions: Vec::new() }
    }

    /// A reason whose words are completed by the name of the object that is waited for.
    pub fn naming(words: impl Into<Text>, object: &ObjectRef) -> Reason {
        Reason::new(Clause::naming(words, object))
    }

    pub fn assuming(self, assumption: Assumption) -> Reason {
        self.assuming_all([assumption])
    }

    /// Takes an `Option` too, for an assumption that is only sometimes made.
    pub fn assuming_all(mut self, assumptions: impl IntoIterator<Item = Assumption>) -> Reason {
        self.assumptions.extend(assumptions);
        self
    }

    pub fn noting(mut self, evidence: impl IntoIterator<Item = String>) -> Reason {
        self.evidence.extend(evidence);
        self
    }

    pub fn is_certain(&self) -> bool {
        self.assumptions.is_empty()
    }

    /// The evidence and then the assumptions, a line each.
    pub fn notes(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.evidence.clone();
        lines.extend(self.assumptions.iter().map(Assumption::to_string));
        lines
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.clause.fmt(f)
    }
}
