//! What an answer takes for granted.

use std::fmt;

use serde::Serialize;

use super::Text;

/// Something that an answer rests on, and that could not be seen.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Assumption {
    /// Names what is assumed, and stays the same when the words change: `nodes-replaced`.
    pub id: &'static str,
    /// A clause: "the nodes are replaced too".
    pub text: Text,
}

impl Assumption {
    pub const fn of(id: &'static str, text: &'static str) -> Assumption {
        Assumption { id, text: Text::of(text) }
    }

    pub fn new(id: &'static str, text: impl Into<Text>) -> Assumption {
        Assumption { id, text: text.into() }
    }
}

/// The line that states it: "Assumed: the nodes are replaced too".
impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Assumed: {}", self.text)
    }
}
