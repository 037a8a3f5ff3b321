//! Users' text stays text in every format. The ignored tests need `chromium` on the PATH.

use std::{fs, process::Command};

use sparsense_core::{Edge, Frame, Graph, Moment, Positions, Sensors};
use sparsense_report::{Destination, Feature, Format, Grid, Layer, Report, Tone};

const FORMULA: &str = "=SUM(A1:A9)";
const TAG: &str = "</script><img src=x onerror=\"document.title='broken'\"><!--";

fn network(count: usize) -> Sensors {
    let plain = (2..count).map(|index| format!("s{index}"));
    let places = (0..count).map(|index| [40.0 + (index / 400) as f64 * 0.01, (index % 400) as f64 * 0.01]);
    let positions = Positions::new(Frame::Geographic, places.collect()).unwrap();
    Sensors::new([FORMULA.into(), TAG.into()].into_iter().chain(plain).collect(), Some(positions)).unwrap()
}

fn report(sensors: &Sensors) -> Report<'_> {
    let feature = Feature {
        sensors: vec![0, 1],
        start: Some(Moment::Number(3.0)),
        end: Some(Moment::Number(5.0)),
        score: Some(12.5),
        details: vec![("p_value", 0.001.into())],
        ..Feature::new("1")
    };
    let layers =
        vec![Layer::new("Found", Tone::Alert, vec![feature]), Layer::new("Doubtful", Tone::Muted, vec![])];
    Report { sensors: Some(sensors), layers, ..Report::new(TAG) }
}

#[test]
fn a_tag_cannot_leave_the_pages_data() {
    let page = report(&network(3)).render(Format::Html).unwrap();
    assert!(
        !page.contains("<img")
            && !page.contains("<!--")
            && !page.contains("http://")
            && !page.contains("https://")
    );
    assert_eq!(page.matches("</script>").count(), 2);
}

#[test]
fn a_formula_is_text_in_a_spreadsheet() {
    let csv = report(&network(3)).render(Format::Csv).unwrap();
    assert!(
        csv.starts_with("group,label,start,end,score,p_value,sensors\nFound,1,3,5,12.5,0.001,\"'=SUM"),
        "{csv}"
    );
}

#[test]
fn geojson_puts_longitude_first_and_keeps_ids() {
    let text = report(&network(3)).render(Format::GeoJson).unwrap();
    let feature = &serde_json::from_str::<serde_json::Value>(&text).unwrap()["features"][0];
    assert_eq!(feature["geometry"]["coordinates"], serde_json::json!([[0.0, 40.0], [0.01, 40.0]]));
    assert_eq!(feature["properties"]["sensors"], serde_json::json!([FORMULA, TAG]));
}

#[test]
fn a_bad_report_or_name_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.html");
    fs::write(&path, "old").unwrap();
    let sensors = network(3);
    let without_sensors = Report { sensors: None, ..report(&sensors) };
    assert!(Destination::create(&path).unwrap().write(&without_sensors).is_err());
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert!(
        Destination::create(folder.path().join("report.pdf")).unwrap_err().to_string().contains(".geojson")
    );
}

/// The page's elements after its script has run, up to its data.
fn in_chromium(report: &Report<'_>) -> String {
    after_script(report, "")
}

/// The same, after a reader has done what `script` does.
fn after_script(report: &Report<'_>, script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.html");
    let page = report.render(Format::Html).unwrap();
    fs::write(&path, page.replace("</body>", &format!("<script>{script}</script></body>"))).unwrap();
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n");
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"])
        .args(["--disable-background-networking", "--disable-component-update", "--enable-logging=stderr"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("profile").display()))
        .arg("--dump-dom")
        .arg(&path)
        .output()
        .expect("chromium is on the PATH");
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(!log.contains("CONSOLE"), "{log}");
    String::from_utf8(output.stdout).unwrap().split("<script").next().unwrap().to_owned()
}

#[test]
#[ignore = "needs Chromium"]
fn a_large_page_draws_with_its_names_as_text() {
    let page = in_chromium(&report(&network(100_000)));
    assert!(page.contains("<section id=\"map-panel\">") && page.contains("<section id=\"timeline-panel\">"));
    assert!(page.contains("=SUM(A1:A9), &lt;/script&gt;&lt;img") && page.contains("Doubtful: none"));
    assert!(!page.contains("<img") && !page.contains("<title>broken"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_graph_is_drawn_and_an_empty_page_has_no_map() {
    let sensors = Sensors::new(network(3).ids().to_vec(), None).unwrap();
    let graph = Graph::new(3, [Edge::unit(0, 1)]).unwrap();
    assert!(
        in_chromium(&Report { graph: Some(&graph), ..report(&sensors) })
            .contains("<section id=\"map-panel\">")
    );
    assert!(in_chromium(&Report::new("Nothing")).contains("<section id=\"map-panel\" hidden"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_chosen_quake_keeps_its_epicentre_and_its_details_in_view_and_leaves_the_keys_alone() {
    const READER: &str = r#"
        const [row, map] = [document.querySelectorAll("tbody tr")[80], document.getElementById("map")];
        const press = (key) => row.dispatchEvent(new KeyboardEvent("keydown", { key, cancelable: true }));
        const texts = [];
        CanvasRenderingContext2D.prototype.fillText = function (text, x, y) { texts.push({ text, x, y, on: this.canvas }); };
        const keysPass = ["Tab", "F5", "Enter"].every(press);
        const name = texts.findLast(({ text, on }) => text === "quake 80" && on === map);
        const [red] = map.getContext("2d").getImageData(name.x, name.y + 13, 1, 1).data;
        const details = document.getElementById("selected").getBoundingClientRect();
        const isOnEpicentre = red < 60 && name.x > 0.6 * map.clientWidth;
        document.title = [keysPass, isOnEpicentre, details.top >= 0 && details.bottom <= innerHeight].join();
    "#;
    let quake = |number| Feature {
        sensors: vec![0, 1],
        centre: Some([40.0, 0.5]),
        details: vec![("magnitude", 3.0.into()), ("false_alarm_interval_s", 1e30.into())],
        ..Feature::new(format!("quake {number}"))
    };
    let (sensors, layers) =
        (network(3), vec![Layer::new("Quakes", Tone::Alert, (0..100).map(quake).collect())]);
    let page = after_script(&Report { sensors: Some(&sensors), layers, ..Report::new("") }, READER);
    assert!(page.contains("<title>true,true,true</title>"), "{}", &page[..600]);
    assert!(page.contains("over 1000 years"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_grid_has_a_key_and_is_exported() {
    let cell = |(east, value): (f64, f64)| Feature {
        centre: Some([east, 0.0]),
        details: vec![("magnitude", value.into())],
        ..Feature::new("")
    };
    let cells = Layer::new("Cells", Tone::Good, [(0.0, 2.05), (1.0, 2.95), (2.0, f64::NAN)].map(cell).into());
    let report = Report { grid: Some(Grid { size: [1.0; 2], cells }), ..Report::new("") };
    let page = in_chromium(&report);
    assert!(page.contains(">2</span>") && page.contains(">2.9</span>") && page.contains("blank: none"));
    assert!(report.render(Format::Csv).unwrap().contains("Cells,,2.95,1,0\n"));
}
