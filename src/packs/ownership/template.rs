//! Text with `{variables}`, which can be filled in and read back.

use serde::Deserialize;

/// Names and values, in the order in which they were read.
#[derive(Debug, Default)]
pub struct Variables<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Variables<'a> {
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    start: String,
    /// Each variable, and the text that follows it.
    parts: Vec<(String, String)>,
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Template, String> {
        let mut pieces = text.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        let parts = pieces.map(|piece| piece.split_once('}').map(|(name, after)| (name.to_owned(), after.to_owned())));
        let parts = parts.collect::<Option<_>>().ok_or_else(|| format!("a brace in {text:?} is never closed"))?;
        Ok(Template { start, parts })
    }
}

impl Template {
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().map(|(name, _)| name.as_str())
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.variables().any(|name| name == variable)
    }

    /// Whether it is this variable and nothing else.
    pub fn is_just(&self, variable: &str) -> bool {
        self.start.is_empty()
            && matches!(self.parts.as_slice(), [(name, after)] if name == variable && after.is_empty())
    }

    /// Whether `text` fits; if so, its variables are added. Each ends where the text after it first appears.
    pub fn read<'a>(&'a self, text: &'a str, variables: &mut Variables<'a>) -> bool {
        let known = variables.0.len();
        let rest = text.strip_prefix(&self.start).and_then(|rest| {
            self.parts.iter().try_fold(rest, |rest, (name, after)| {
                let (value, rest) = if after.is_empty() { (rest, "") } else { rest.split_once(after)? };
                variables.0.push((name, value));
                Some(rest)
            })
        });
        if rest != Some("") {
            variables.0.truncate(known);
        }
        rest == Some("")
    }

    /// Every part of a longer text that begins a word and fits, with its variables. None of those holds white space.
    pub fn find_in<'a>(&'a self, text: &'a str) -> Vec<(&'a str, Variables<'a>)> {
        let later_words = text.match_indices(char::is_whitespace).map(|(index, space)| index + space.len());
        [0].into_iter().chain(later_words).filter_map(|start| self.read_words(&text[start..])).collect()
    }

    fn read_words<'a>(&'a self, text: &'a str) -> Option<(&'a str, Variables<'a>)> {
        let mut variables = Variables::default();
        let mut rest = text.strip_prefix(&self.start)?;
        for (name, after) in &self.parts {
            let word = rest.split(char::is_whitespace).next().unwrap_or_default();
            let mut ends = word.char_indices().map(|(index, _)| index).chain([word.len()]);
            let end = if after.is_empty() { word.len() } else { ends.find(|end| rest[*end..].starts_with(after))? };
            variables.0.push((name, &rest[..end]));
            rest = &rest[end + after.len()..];
        }
        Some((&text[..text.len() - rest.len()], variables))
    }

    /// `None` when a variable has no value.
    pub fn fill<'a>(&self, value: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
        self.parts.iter().try_fold(self.start.clone(), |text, (name, after)| Some(text + value(name)? + after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_read_fills_the_template_again_and_a_misfit_leaves_nothing() {
        let template = Template::try_from("v1;{app}:{group}/{name}".to_owned()).unwrap();
        let mut variables = Variables::default();
        assert!(!template.read("v1;wrong:no-slash", &mut variables));
        assert!(template.read("v1;shop:/system:web", &mut variables));
        assert_eq!((variables.get("app"), variables.get("group")), (Some("shop"), Some("")));
        assert_eq!(template.fill(|name| variables.get(name)).as_deref(), Some("v1;shop:/system:web"));
    }
}
