use std::{fs, io};

use sparsense_io::{model, write_atomically};

use super::*;

#[test]
fn the_bytes_of_format_1_stay_readable() {
    let stored = b"\x89SPARSENSE\x01\0\0\0\x06stream\x13\0\0\0\0\0\0\0\x82\xa3ids\x91\xa1a\xa9positions\xc0";
    let stored = [stored, &crc32fast::hash(stored).to_le_bytes()[..]].concat();
    assert_eq!(model::to_bytes("stream", &sensors(&["a"])).unwrap(), stored);
    assert_eq!(model::load::<Sensors>(file(&stored), "stream").unwrap(), sensors(&["a"]));
    assert_eq!(model::kind_of(&stored).unwrap(), "stream");
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let bytes = model::to_bytes("stream", &sensors(&["a", "b"])).unwrap();
    for length in 1..bytes.len() {
        assert_refused(model::from_bytes::<Sensors>(&bytes[..length], "stream"), "truncated");
    }
    for bit in 0..8 * bytes.len() {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(model::from_bytes::<Sensors>(&damaged, "stream").is_err());
    }
}

#[test]
fn other_files_kinds_versions_and_invalid_contents_are_named() {
    let mut bytes = model::to_bytes("state", &(["a", "a"], None::<u8>)).unwrap();
    assert_refused(
        model::load::<Sensors>(file(&bytes), "stream"),
        "a \"state\" model file, and a \"stream\" one",
    );
    assert_refused(model::load::<Sensors>(file(&bytes), "state"), "\"a\" is listed twice");
    assert_refused(model::load::<Sensors>(file("sensor,time\n"), "state"), "not a sparsense model");
    bytes[10] = 2;
    assert_refused(model::load::<Sensors>(file(&bytes), "state"), "format 2");
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    fs::write(&path, "old").unwrap();
    let failing =
        write_atomically(&path, |file| file.write_all(&[0; 1 << 20]).and(Err(io::Error::other("disk full"))));
    assert_refused(failing, "model: disk full");
    assert_eq!((fs::read(&path).unwrap(), fs::read_dir(&folder).unwrap().count()), (b"old".to_vec(), 1));
    assert_refused(model::save(folder.path().join("absent/model"), "state", &1), "absent/model");
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("model"), folder.path().join("link"));
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    model::save(&link, "state", &7).unwrap();
    assert_eq!(model::load::<u8>(&path, "state").unwrap(), 7);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
}
