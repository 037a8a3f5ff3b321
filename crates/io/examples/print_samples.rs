//! Prints each chunk of some files of waveforms: its id, its start in microseconds, its rate and its samples.

use std::path::PathBuf;

use sparsense_io::{Archive, Error, sparsense_core::Silent};

fn main() -> Result<(), Error> {
    let paths: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let archive = Archive::scan(&paths, &Silent)?;
    for part in archive.parts(&vec![Some(0); archive.ids().len()], false) {
        archive.read(&part, &Silent, |chunk| {
            println!("[{:?}, {}, {:?}, {:?}]", chunk.id, chunk.start.0, chunk.rate, chunk.values);
            Ok::<_, Error>(())
        })?;
    }
    Ok(())
}
