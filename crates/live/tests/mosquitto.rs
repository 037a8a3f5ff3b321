//! Against a Mosquitto broker that each test starts on loopback. They need `mosquitto`,
//! `mosquitto_passwd` and `openssl`, so they run only with `--ignored`.
#![cfg(unix)]

mod broker;

use std::{path::Path, process::Command, time::Duration};

use sparsense_live::{Feed, FeedEvent, Journal, Mqtt, Outbox};

use crate::broker::Broker;

const PATIENCE: Duration = Duration::from_secs(30);
const OPEN: &str = "allow_anonymous true";

impl Broker {
    fn settings(&self, scheme: &str, topic: &str) -> Mqtt {
        let mut settings = Mqtt::new(&format!("{scheme}://127.0.0.1:{}/{topic}", self.port)).unwrap();
        settings.credentials = None;
        settings
    }
}

fn run(folder: &Path, line: &str) {
    let words: Vec<_> = line.split(' ').collect();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

fn publishing(settings: Mqtt) -> Outbox {
    settings.publisher(|record| record[..5].to_owned()).unwrap()
}

fn send(outbox: &Outbox, message: &str) {
    outbox.send(message);
    assert_eq!(outbox.flush(PATIENCE), 0);
}

fn next_lines(feed: &Feed) -> Vec<String> {
    match feed.receive(PATIENCE).unwrap() {
        FeedEvent::Lines(batch) => {
            batch.lines().map(|line| String::from_utf8_lossy(line).into_owned()).collect()
        }
        other => panic!("expected lines, got {other:?}"),
    }
}

#[test]
#[ignore = "needs mosquitto"]
fn a_restart_is_reported_and_the_subscription_and_unsent_alarms_survive_it() {
    let mut broker = Broker::start(OPEN, |_| ());
    let mut settings = broker.settings("mqtt", "net/#");
    (settings.ignored_topic, settings.client_id) = (Some("net/alarms".into()), Some("watch".into()));
    let feed = settings.connect(None).unwrap();
    let [alarms, sensor] =
        ["net/alarms", "net/picks"].map(|topic| publishing(broker.settings("mqtt", topic)));
    send(&alarms, "not fed back");
    send(&sensor, "a,1\nb,2");
    assert_eq!(next_lines(&feed), ["a,1", "b,2"]);

    broker.stop();
    assert!(matches!(feed.receive(PATIENCE).unwrap(), FeedEvent::Disconnected(_)));
    alarms.send("raised while away");
    assert_eq!(alarms.flush(Duration::from_millis(50)), 1);
    broker.resume();
    assert_eq!(
        [(); 2].map(|()| feed.receive(PATIENCE).unwrap()),
        [FeedEvent::SessionLost, FeedEvent::Reconnected]
    );
    assert_eq!((alarms.flush(PATIENCE), alarms.given_up()), (0, 0));
    send(&sensor, "{\n \"sensor\": \"c\"\n}");
    assert_eq!(next_lines(&feed), ["{  \"sensor\": \"c\" }"]);
}

#[test]
#[ignore = "needs mosquitto"]
fn a_full_queue_makes_the_broker_wait() {
    let broker = Broker::start(OPEN, |_| ());
    let mut settings = broker.settings("mqtt", "picks");
    settings.queue_bytes = 2000;
    let (feed, sensor) = (settings.connect(None).unwrap(), publishing(settings));
    send(&sensor, &"x".repeat(3 << 20));
    (0..500).for_each(|number| send(&sensor, &number.to_string()));
    let lines = std::iter::repeat_with(|| next_lines(&feed)).flatten();
    assert!(lines.skip(1).take(500).eq((0..500).map(|number| number.to_string())));
}

#[test]
#[ignore = "needs mosquitto"]
fn a_record_too_large_for_the_broker_goes_in_brief_and_blocks_nothing() {
    let broker = Broker::start(&format!("{OPEN}\nmax_packet_size 1000"), |_| ());
    let settings = broker.settings("mqtt", "alarms");
    let (feed, alarms) = (settings.connect(None).unwrap(), publishing(settings));
    for (record, received) in [("large".repeat(1000), "large"), ("next one".into(), "next one")] {
        send(&alarms, &record);
        assert_eq!(next_lines(&feed), [received]);
    }
    assert_eq!(alarms.take_troubles(), ["a record of 5000 bytes was taken only in brief"]);
}

#[test]
#[ignore = "needs mosquitto"]
fn an_earlier_runs_subscription_is_passed_over_and_then_ended() {
    let (broker, folder) = (Broker::start(OPEN, |_| ()), tempfile::tempdir().unwrap());
    let connect = |topic| broker.settings("mqtt", topic).connect(Journal::open(folder.path()).ok()).unwrap();
    let [drill, picks] = ["drill/a", "picks"].map(|topic| publishing(broker.settings("mqtt", topic)));
    drop(connect("drill/#"));
    send(&drill, "kept by the broker");
    let feed = connect("picks");
    assert_eq!(feed.receive(PATIENCE).unwrap(), FeedEvent::OtherTopic("drill/a".into()));
    send(&picks, "first");
    assert_eq!(next_lines(&feed), ["first"]);
    drop(feed);
    send(&drill, "no longer kept");
    send(&picks, "second");
    assert_eq!(next_lines(&connect("picks")), ["second"]);
}

#[test]
#[ignore = "needs mosquitto"]
fn what_the_broker_could_not_keep_is_counted() {
    let broker = Broker::start(&format!("{OPEN}\nsys_interval 1\nmax_queued_messages 10"), |_| ());
    let mut settings = broker.settings("mqtt", "picks");
    (settings.client_id, settings.follows_drops) = (Some("watch".into()), true);
    drop(settings.connect(None).unwrap());
    let sensor = publishing(settings.clone());
    (0..100).for_each(|_| send(&sensor, "a,1"));
    let (feed, mut kept, mut dropped) = (settings.connect(None).unwrap(), 0, 0);
    while kept + dropped < 100 {
        match feed.receive(PATIENCE).unwrap() {
            FeedEvent::Lines(batch) => kept += batch.lines().count() as u64,
            FeedEvent::BrokerDropped(count) => dropped = count,
            other => panic!("unexpected {other:?}"),
        }
    }
    assert!(kept >= 10 && dropped >= 70 && kept + dropped == 100, "{kept} {dropped}");
}

#[test]
#[ignore = "needs mosquitto"]
fn tls_and_passwords_are_checked() {
    let settings = "certfile broker.pem\nkeyfile broker.key\npassword_file passwords";
    let broker = Broker::start(settings, |folder| {
        let certificate = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        for name in ["ours", "theirs"] {
            run(folder, &format!("{certificate} -subj /CN={name} -keyout {name}.key -out {name}.pem"));
        }
        let leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        let files = "-CA ours.pem -CAkey ours.key -keyout broker.key -out broker.pem";
        run(folder, &format!("{certificate} -subj /CN=broker {leaf} {files}"));
        run(folder, "mosquitto_passwd -c -b passwords tester right");
    });
    let with = |authority: &str, password: &str| {
        let mut settings = broker.settings("mqtts", "picks");
        settings.ca_file = Some(broker.folder.path().join(authority));
        settings.credentials = Some(("tester".to_owned(), password.to_owned()));
        settings
    };
    let feed = with("ours.pem", "right").connect(None).unwrap();
    let sensor = publishing(with("ours.pem", "right"));
    send(&sensor, "a,1");
    assert_eq!(next_lines(&feed), ["a,1"]);

    let refusal = |settings: Mqtt| settings.connect(None).unwrap_err().to_string();
    assert!(refusal(with("theirs.pem", "right")).contains("certificate"));
    assert!(refusal(with("ours.pem", "wrong")).contains("NotAuthorized"));
    assert!(refusal(with("absent.pem", "right")).contains("absent.pem"));
}
