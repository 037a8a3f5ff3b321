//! `name:key=value,...`, and the tables that such text selects from.

use std::{collections::HashSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// One setting of an [`Entry`].
#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// What stands before the `=`.
    pub name: &'static str,
    /// What it means, and its default.
    pub help: &'static str,
}

/// One row of a table of methods. `F` is whatever builds or runs the method.
#[derive(Clone, Copy, Debug)]
pub struct Entry<F> {
    /// What stands before the `:`.
    pub name: &'static str,
    /// One line of help.
    pub summary: &'static str,
    /// The settings it takes.
    pub keys: &'static [Key],
    /// Builds or runs it.
    pub fit: F,
}

/// The names in a table, each once.
pub(super) fn names<'a, F: 'a>(table: impl IntoIterator<Item = &'a Entry<F>>) -> Vec<&'static str> {
    let mut seen = HashSet::new();
    table.into_iter().map(|entry| entry.name).filter(|&name| seen.insert(name)).collect()
}

/// Help text that lists every entry of a table with its keys.
pub fn help<'a, F: 'a>(table: impl IntoIterator<Item = &'a Entry<F>> + Clone) -> String {
    let width = table.clone().into_iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    let lines = table.into_iter().flat_map(|entry| {
        let keys = entry.keys.iter().map(|key| format!("  {:width$}    {}= {}", "", key.name, key.help));
        std::iter::once(format!("  {:width$}  {}", entry.name, entry.summary)).chain(keys)
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A method's name with some of its settings, written `name` or `name:key=value,key=value`.
///
/// Letter case is ignored in names and keys, and `_` stands for `-`.
///
/// ```
/// let spec: sparsense::catalogue::Spec = "ss-k:k=20".parse()?;
/// assert_eq!((spec.name(), spec.get::<usize>("k")?), ("ss-k", Some(20)));
/// # Ok::<(), sparsense::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Spec {
    name: String,
    settings: Vec<(String, String)>,
}

fn normalise(word: &str) -> String {
    word.trim().to_ascii_lowercase().replace('_', "-")
}

impl Spec {
    /// A method with all its settings at their defaults.
    pub fn named(name: &str) -> Self {
        Self { name: normalise(name), settings: Vec::new() }
    }

    /// The method's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The value given for `key`, if any.
    pub fn get<T: FromStr<Err: fmt::Display>>(&self, key: &'static str) -> Result<Option<T>> {
        self.text(key).map(|value| value.parse().map_err(|cause| self.refusal(key, cause))).transpose()
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.settings.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    /// The error for a value of `key` that cannot be used.
    pub fn refusal(&self, key: &'static str, cause: impl fmt::Display) -> Error {
        let value = self.text(key).unwrap_or_default().into();
        Error::Setting { method: self.name.clone(), key, value, cause: cause.to_string() }
    }

    /// This method's entry in `table`. Refuses an unknown name or key, and lists the valid ones.
    ///
    /// `what` is the kind of thing the table holds, such as `detector`.
    pub fn find<'a, F>(
        &self,
        what: &'static str,
        table: impl IntoIterator<Item = &'a Entry<F>> + Clone,
    ) -> Result<&'a Entry<F>> {
        let Some(entry) = table.clone().into_iter().find(|entry| entry.name == self.name) else {
            return Err(Error::UnknownMethod { what, name: self.name.clone(), choices: names(table) });
        };
        let keys: Vec<_> = entry.keys.iter().map(|key| key.name).collect();
        match self.settings.iter().find(|(key, _)| !keys.contains(&key.as_str())) {
            None => Ok(entry),
            Some((key, _)) => {
                Err(Error::UnknownSetting { method: self.name.clone(), key: key.clone(), keys })
            }
        }
    }
}

impl FromStr for Spec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: String| Error::UnreadableSpec { text: text.into(), cause };
        let (name, settings) = text.split_once(':').unwrap_or((text, ""));
        let mut spec = Self::named(name);
        if spec.name.is_empty() {
            return Err(refuse("the name is missing".into()));
        }
        for setting in settings.split(',').filter(|setting| !setting.trim().is_empty()) {
            let pair = setting.split_once('=').filter(|(_, value)| !value.trim().is_empty());
            let (key, value) = pair.ok_or_else(|| refuse(format!("{setting:?} is not key=value")))?;
            let key = normalise(key);
            if spec.settings.iter().any(|(earlier, _)| *earlier == key) {
                return Err(refuse(format!("{key} is given twice")));
            }
            spec.settings.push((key, value.trim().into()));
        }
        Ok(spec)
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        for (index, (key, value)) in self.settings.iter().enumerate() {
            write!(f, "{}{key}={value}", if index == 0 { ':' } else { ',' })?;
        }
        Ok(())
    }
}

impl TryFrom<String> for Spec {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Spec> for String {
    fn from(spec: Spec) -> Self {
        spec.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: [Entry<()>; 2] = [
        Entry { name: "plain", summary: "", keys: &[], fit: () },
        Entry { name: "tuned", summary: "", keys: &[Key { name: "max-share", help: "" }], fit: () },
    ];

    fn refusal(text: &str) -> String {
        let share = |spec: Spec| spec.find("method", &TABLE).and_then(|_| spec.get::<f64>("max-share"));
        text.parse().and_then(share).unwrap_err().to_string()
    }

    #[test]
    fn spelling_is_normalised() {
        let spec: Spec = " Tuned : MAX_SHARE = 0.5, ".parse().unwrap();
        assert_eq!(spec.to_string(), "tuned:max-share=0.5");
        assert_eq!(spec.find("method", &TABLE).unwrap().name, "tuned");
    }

    #[test]
    fn refusals_say_what_is_valid() {
        assert!(refusal("fancy").contains("choose from plain, tuned"));
        assert!(refusal("tuned:share=1").contains("it takes max-share"));
        assert!(refusal("plain:k=1").contains("it takes none"));
        assert!(refusal("tuned:max-share=half").contains("max-share=half"));
        assert!(refusal("tuned:max-share=1,max-share=2").contains("twice"));
        assert!(refusal("tuned:0.5").contains("not key=value"));
    }
}
