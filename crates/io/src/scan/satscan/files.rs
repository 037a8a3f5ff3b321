//! Finds and opens the files of one analysis.

use std::path::{Path, PathBuf};

use sparsense_core::{Frame, Progress};

use crate::{Header, Input, Result, TableReader};

pub(crate) struct SatscanFiles {
    pub cases: Input,
    pub controls: Option<Input>,
    pub population: Option<Input>,
    pub coordinates: Option<Input>,
    pub frame: Option<Frame>,
}

fn without_gz(path: &Path) -> PathBuf {
    let is_gzipped = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    if is_gzipped { path.with_extension("") } else { path.to_owned() }
}

pub(crate) fn has_extension(input: &Input, extension: &str) -> bool {
    input.path().is_some_and(|path| {
        without_gz(path).extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
    })
}

/// The file of this name, perhaps gzipped or in another case: SaTScan mostly runs on Windows, which ignores case.
pub(super) fn find(path: &Path) -> Option<PathBuf> {
    if path.is_file() {
        return Some(path.to_owned());
    }
    let (name, folder) = (path.file_name()?, path.parent().filter(|folder| !folder.as_os_str().is_empty()));
    let names =
        folder.unwrap_or(Path::new(".")).read_dir().ok()?.filter_map(|entry| Some(entry.ok()?.file_name()));
    let found = names.filter(|other| without_gz(other.as_ref()).as_os_str().eq_ignore_ascii_case(name)).min();
    found.map(|name| path.with_file_name(name))
}

impl SatscanFiles {
    /// A case file, with the coordinates and the denominators of the same name if each is wanted.
    pub fn beside(
        cases: &Input,
        [wants_coordinates, wants_denominators]: [bool; 2],
        progress: &dyn Progress,
    ) -> Self {
        let beside = |extension: &str, is_wanted: bool| {
            let path = find(&without_gz(cases.path().filter(|_| is_wanted)?).with_extension(extension))?;
            progress.remark(&format!("using {}", path.display()));
            Some(Input::from(path))
        };
        let (coordinates, population) = (beside("geo", wants_coordinates), beside("pop", wants_denominators));
        let controls = beside("ctl", wants_denominators && population.is_none());
        Self { cases: cases.clone(), controls, population, coordinates, frame: None }
    }
}

/// Opens a file whose lines need at least so many `columns`.
pub(super) fn open(input: &Input, columns: &str, least: usize) -> Result<TableReader> {
    let table = input.table(Header::Absent)?;
    if table.width() < least { Err(table.error(format!("each line needs {columns}"))) } else { Ok(table) }
}
