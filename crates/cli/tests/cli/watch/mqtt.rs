//! Against a Mosquitto broker with its default settings.

use sparsense::picks::WatcherState;
use sparsense_live::{Feed, FeedEvent, Mqtt, Outbox};

use super::{broker::Broker, *};

const PATIENCE: Duration = Duration::from_secs(60);

pub fn broker() -> (Broker, String) {
    let broker = Broker::start("allow_anonymous true", |_| ());
    let url = format!("mqtt://127.0.0.1:{}", broker.port);
    (broker, url)
}

pub fn publisher(url: &str) -> Outbox {
    Mqtt::new(url).unwrap().publisher(str::to_owned).unwrap()
}

fn alarms_from(feed: &Feed) -> Vec<Value> {
    let mut published = Vec::new();
    while published.len() < SAMPLE.events.len() {
        let FeedEvent::Lines(batch) = feed.receive(PATIENCE).unwrap() else { panic!("no alarm came") };
        published.extend(batch.lines().flat_map(|line| events(&String::from_utf8_lossy(line))));
    }
    published
}

#[test]
#[ignore = "needs mosquitto"]
fn alarms_go_on_over_mqtt_after_the_broker_restarts() {
    let (mut broker, url) = broker();
    let mut child = watch(&format!("--mqtt {url}/# --publish alarms"));
    remark_after(&mut child, "connected");
    broker.stop();
    broker.resume();
    let mut records = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(records.any(|record| record.contains("reconnected")));
    let was_fed_back =
        thread::spawn(move || records.filter(|record| record.contains("malformed")).count() > 0);

    let alarms = Mqtt::new(&format!("{url}/alarms")).unwrap().connect(None).unwrap();
    let picks = publisher(&format!("{url}/picks"));
    SAMPLE.rows.chunks(100).for_each(|rows| picks.send(&rows.join("\n")));
    assert_eq!(alarms_from(&alarms), SAMPLE.events);
    signal(&child, "-TERM");
    assert!(!was_fed_back.join().unwrap() && child.wait().unwrap().success());
}

#[test]
#[ignore = "needs mosquitto"]
fn alarms_from_standard_input_are_published() {
    let (_broker, url) = broker();
    let alarms = Mqtt::new(&format!("{url}/alarms")).unwrap().connect(None).unwrap();
    let mut child = watch(&format!("--publish {url}/alarms"));
    feed(&mut child, &SAMPLE.rows);
    assert_eq!(events_of(child), alarms_from(&alarms));
}

#[test]
#[ignore = "needs mosquitto"]
fn kills_and_stops_lose_no_acknowledged_pick_and_no_alarm() {
    let (broker, url) = broker();
    let state = broker.folder.path().join("state");
    let start = || {
        let mut child =
            watch(&format!("--mqtt {url}/picks --state {} --checkpoint-every 30ms --learn", state.display()));
        remark_after(&mut child, "connected");
        child
    };
    let (picks, mut rng, mut found) = (publisher(&format!("{url}/picks")), Seed(3).trial(0), Vec::new());
    let mut child = start();
    // The columns are in an order that only their header explains, and it is sent once.
    picks.send("phase,time,sensor");
    for rows in SAMPLE.rows.chunks(100) {
        rows.iter().for_each(|row| picks.send(&row.rsplit(',').collect::<Vec<_>>().join(",")));
        thread::sleep(Duration::from_millis(rng.random_range(0..60)));
        signal(&child, if rng.random_bool(0.7) { "-KILL" } else { "-TERM" });
        found.extend(events_of(child));
        child = start();
    }
    assert_eq!(picks.flush(PATIENCE), 0);
    // A watcher that learns keeps every pick that it has scored.
    let model = sparsense::picks::StreamModel::load(SAMPLE.folder.join("model")).unwrap();
    let has_every_pick = || {
        let saved = WatcherState::load(&state).unwrap();
        let watcher = sparsense::picks::Watcher::new(model.clone(), Default::default(), Some(saved)).unwrap();
        watcher.recorded_picks() + watcher.counts().waiting as usize == SAMPLE.rows.len()
    };
    assert!(soon(has_every_pick));
    signal(&child, "-TERM");
    found.extend(events_of(child));
    assert_eq!(distinct(&found), distinct(&SAMPLE.events));
}
