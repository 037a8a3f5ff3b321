use ndarray::{Array2, array, s};
use sparsense_io::{Readings, SnapshotReader, read_snapshots, write_npy, write_snapshots};

use super::*;

fn values(contents: impl AsRef<[u8]>) -> Array2<f64> {
    read_snapshots(file(contents), None).unwrap().readings.into_f64()
}

#[test]
fn arrays_of_every_type_and_order_read_alike() {
    let encode = |item: &str, value: u8| match item {
        "f2" => half::f16::from(value).to_le_bytes().to_vec(),
        "f4" => f32::from(value).to_le_bytes().to_vec(),
        "f8" => f64::from(value).to_le_bytes().to_vec(),
        _ => u64::from(value).to_le_bytes()[..item[1..].parse().unwrap()].to_vec(),
    };
    for item in ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"] {
        for (is_fortran, order) in [(false, [1, 2, 3, 4, 5, 6]), (true, [1, 4, 2, 5, 3, 6])] {
            for end in ['<', '>'] {
                let mut items = order.map(|value| encode(item, value));
                items.iter_mut().filter(|_| end == '>').for_each(|bytes| bytes.reverse());
                let bytes = npy(&format!("{end}{item}"), is_fortran, "(2, 3)", &items.concat());
                assert_eq!(values(bytes), array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], "{end}{item}");
            }
        }
    }
    assert_eq!(values(gzip(npy("|b1", false, "(3,)", &[1, 0, 1]))), array![[1.0, 0.0, 1.0]]);
    assert_eq!(values(npy("|i1", false, "(1,)", &[255])), array![[-1.0]]);
}

#[test]
fn blocks_of_bytes_stay_bytes_and_add_up_to_the_whole() {
    let tall = Array2::from_shape_fn((3000, 3001), |(row, column)| (row * 7 + column) as u8);
    for whole in [tall.view(), tall.t()] {
        let path = file("");
        write_npy(&path, whole).unwrap();
        let (mut rows, mut blocks) = (0, 0);
        for block in SnapshotReader::open(&path, None).unwrap() {
            let Readings::Bytes(block) = block.unwrap().readings else { panic!("the bytes were widened") };
            assert!(block == whole.slice(s![rows..rows + block.nrows(), ..]));
            (rows, blocks) = (rows + block.nrows(), blocks + 1);
        }
        assert!(rows == whole.nrows() && blocks > 1);
    }
}

#[test]
fn headers_and_row_labels_are_told_from_readings() {
    for (text, ids) in [
        ("0,1,1\n1,0,0\n", None),
        ("2024-01-01,0,1,1\n2024-01-02,1,0,0\n", None),
        ("a,b,c\n0,1,1\n1,0,0\n", Some(["a", "b", "c"])),
        ("time,7,8,9\n1,0,1,1\n2,1,0,0\n", Some(["7", "8", "9"])),
        ("0,1,2\n0,1,1\n1,0,0\n", Some(["0", "1", "2"])),
        (",0,1,2\n0,False,True,True\n1,True,False,False\n", Some(["0", "1", "2"])),
        ("\"8336\" \"8337\" \"8315\"\n\"1\" 0 1 1\n\"2\" 1 0 0\n", Some(["8336", "8337", "8315"])),
    ] {
        let read = read_snapshots(file(text), None).unwrap();
        assert_eq!(read.ids, ids.map(|ids| names(&ids)), "{text}");
        assert_eq!(read.readings.into_f64(), array![[0.0, 1.0, 1.0], [1.0, 0.0, 0.0]], "{text}");
    }
    assert_eq!(values("0,1,2\n3,4,5\n").nrows(), 2);
}

#[test]
fn named_columns_follow_the_known_order_and_holes_are_nan() {
    let known = names(&["a", "b", "c"]);
    let read = read_snapshots(file("time,c,a\n1700000000,3,\n"), Some(&known)).unwrap();
    assert_eq!(read.times, Some(vec![EPOCH]));
    assert_eq!(format!("{}", read.readings.into_f64()), "[[NaN, NaN, 3]]");
    assert_refused(
        read_snapshots(file("a,z\n1,2\n"), Some(&known)),
        "column \"z\" is not one of the sensors",
    );
}

#[test]
fn written_tables_read_back_exactly() {
    let readings = array![[0.1, -1e-300], [f64::NAN, f64::NAN], [1e22, 3.0]];
    let (path, ids) = (file(""), names(&["a,b", "c"]));
    write_snapshots(&path, readings.view(), Some(&ids), None).unwrap();
    let read = read_snapshots(&path, None).unwrap();
    assert_eq!(read.ids, Some(ids));
    assert_eq!(read.readings.into_f64().mapv(f64::to_bits), readings.mapv(f64::to_bits));
}

#[test]
fn bad_snapshots_name_the_cause() {
    for (bytes, cause) in [
        (npy("<f8", false, "(2, 2)", &[0; 31]), "truncated"),
        (npy("<f8", false, "(0, 2)", &[]), "the array is empty"),
        (npy("<f8", false, "(1, 1, 1)", &[0; 8]), "shape [1, 1, 1]"),
        (npy("<c16", false, "(1,)", &[0; 16]), "the array's type is \"c16\""),
        (npy("<f8", true, "(9000000000000000000, 40)", &[]), "past the limit"),
        (npy("<f8", false, &"(".repeat(5000), &[]), "not an array of plain numbers"),
        ("1,".repeat(sparsense_io::limits::COLUMNS).into_bytes(), "limit of 2000000 columns"),
        (b"a,a\n1,2\n".to_vec(), "\"a\" is listed twice"),
        (b"a,b\n".to_vec(), "no snapshots"),
        (b"oops,1.5\n2.5,3.5\n".to_vec(), "line 1: \"oops\""),
        (b"a,b\n1,inf\n".to_vec(), "line 2: \"inf\" in column \"b\" is not a finite number"),
    ] {
        assert_refused(read_snapshots(file(bytes), None), cause);
    }
}
