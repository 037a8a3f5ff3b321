use sparsense_core::{Frame, Silent};
use sparsense_io::{read_catalogue, read_sensors, write_catalogue, write_sensors};

use super::*;

#[test]
fn fdsn_text_gives_each_station_once_at_its_latest_position() {
    let text = "#Network | Station | Latitude | Longitude | Elevation | SiteName | StartTime | EndTime\n\
        CI|CCC|35.1|-117.1|670|Christmas Canyon, China Lake|2001-06-22T00:00:00|2010-01-01T00:00:00\n\
        CI|CCC|35.2|-117.2|670|Christmas Canyon, China Lake|2010-01-01T00:00:00|\n\
        CI|CCC|35.0|-117.0|670|Christmas Canyon, China Lake|1990-01-01T00:00:00|2001-06-22T00:00:00\n\
        NN|CCC|39.0|-119.0|900|Elsewhere|1999-01-01T00:00:00|\n";
    let read = read_sensors(file(text), &Silent).unwrap();
    assert_eq!(read.ids(), ["CI.CCC", "NN.CCC"]);
    assert_eq!(read.positions().unwrap().coordinates(), [[35.2, -117.2], [39.0, -119.0]]);
    let copy = file("");
    write_sensors(&copy, &read).unwrap();
    assert_eq!(read_sensors(&copy, &Silent).unwrap(), read);
}

#[test]
fn channels_merge_only_if_they_stand_together() {
    let text = "id,x (m),y (m)\nCI.A..HH,0,0\nCI.B.01.HH,1000,0\nCI.A..HN,5,0\nCI.B.02.HH,2000,0\n";
    let read = read_sensors(file(text), &Silent).unwrap();
    assert_eq!(read.ids(), ["CI.A", "CI.B.01.HH", "CI.B.02.HH"]);
    assert_eq!(read.positions().unwrap().coordinates()[2], [2.0, 0.0]);
}

#[test]
fn sensors_may_be_ids_alone_or_row_names() {
    for text in ["sensor\n007\nb\n", "007\nb\n", "id,colour\n007,red\nb,blue\n"] {
        assert_eq!(read_sensors(file(text), &Silent).unwrap(), sensors(&["007", "b"]), "{text}");
    }
    assert_eq!(
        read_sensors(file("\"x\" \"y\"\n\"007\" 1 2\n\"b\" 3 4\n"), &Silent).unwrap().ids(),
        ["007", "b"]
    );
}

#[test]
fn bad_sensors_name_the_cause() {
    for (text, cause) in [
        (
            "id,lat,lon\nA,-118,34\n",
            "line 2: latitude -118, longitude 34 is not on Earth; are the two swapped?",
        ),
        ("id,lat,lon\nA,NaN,34\n", "line 2: \"NaN\" in column \"lat\""),
        ("id,lat\nA,34\n", "no longitude column"),
        ("id,x,y\nA,1,2\nA,1,3\n", "line 3: sensor \"A\" is also on line 2"),
        ("id\tx\ty\nA\t1,234\t2\n", "decimal mark or a thousands mark"),
        ("A,1.5,2.5\nB,2.5,3.5\n", "the file has no header"),
    ] {
        assert_refused(read_sensors(file(text), &Silent), cause);
    }
}

#[test]
fn a_usgs_catalogue_reads_without_its_blasts() {
    let text = "time,latitude,longitude,depth,mag,magType,nst,id,place,type\n\
        2023-11-14T22:13:30.000Z,35.5,-117.5,,,,,ci2,\"5 km N of Trona, CA\",earthquake\n\
        2023-11-14T22:13:25.000Z,35.0,-117.0,-0.8,1.2,ml,9,ci3,\"Boron, CA\",quarry blast\n\
        2023-11-14T22:13:20.000Z,33.5,-116.5,5.25,3.5,mw,41,ci1,\"Anza, CA\",earthquake\n";
    let remarks = Remarks::default();
    let read = read_catalogue(file(text), &remarks).unwrap();
    let quakes: Vec<_> =
        read.quakes.iter().map(|quake| (quake.time, quake.epicentre, quake.magnitude)).collect();
    assert_eq!(
        quakes,
        [(EPOCH, Some([33.5, -116.5]), Some(3.5)), (EPOCH.plus(10.0), Some([35.5, -117.5]), None)]
    );
    assert!(remarks.contain("left out 1 of 3"));
    let copy = file("");
    write_catalogue(&copy, &read.quakes, Frame::Geographic).unwrap();
    assert_eq!(read_catalogue(&copy, &Silent).unwrap(), read);
}

#[test]
fn a_spreadsheets_closing_total_is_no_sensor() {
    assert_refused(
        read_sensors(file("site,x,y\na,1,2\nb,3,4\nTotal,4,6\n\n"), &Silent),
        "line 4: the last row looks like a total",
    );
    assert_eq!(read_sensors(file("site,x,y\nTotal,1,2\nb,3,4\n"), &Silent).unwrap().count(), 2);
}

#[test]
fn elevations_follow_their_unit_and_gaps_get_the_median() {
    let read = |name: &str, cells: [&str; 4]| {
        let rows: String = cells.iter().zip(0..).map(|(cell, at)| format!("s{at},{at},0,{cell}\n")).collect();
        let remarks = Remarks::default();
        let sensors = read_sensors(file(format!("id,x,y,{name}\n{rows}")), &remarks).unwrap();
        (sensors.positions().unwrap().elevations().map(<[_]>::to_vec), remarks)
    };
    let (metres, remarks) = read("Elevation", ["-100", "", "3000", "500"]);
    assert_eq!(metres.unwrap(), [-0.1, 0.5, 3.0, 0.5]);
    assert!(remarks.contain("1 of 4 sensors; they get the median, 500 m"));
    assert_eq!(read("elev (km)", ["-0.1", "-12345", "3", "0.5"]).0.unwrap(), [-0.1, 0.5, 3.0, 0.5]);
    assert!((read("elevation_ft", ["1000"; 4]).0.unwrap()[0] - 0.3048).abs() < 1e-12);
    for (name, cell, remark) in [("elevation", "NA", "it is not used"), ("z(km)", "1", "not used: \"z(km)\"")]
    {
        let (elevations, remarks) = read(name, [cell; 4]);
        assert!(elevations.is_none() && remarks.contain(remark), "{name}");
    }
}
