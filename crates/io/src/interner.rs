use rustc_hash::FxHashMap;

/// Numbers ids in the order they come.
#[derive(Debug, Default)]
pub(crate) struct Interner {
    indices: FxHashMap<String, usize>,
    pub ids: Vec<String>,
}

impl Interner {
    pub fn index(&mut self, id: &str) -> usize {
        self.indices.get(id).copied().unwrap_or_else(|| {
            self.indices.insert(id.to_owned(), self.ids.len());
            self.ids.push(id.to_owned());
            self.ids.len() - 1
        })
    }
}
