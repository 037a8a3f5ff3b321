//! Against a Mosquitto broker that each test starts on loopback. They need `mosquitto`,
//! `mosquitto_passwd` and `openssl`, so they run only with `--ignored`.
#![cfg(unix)]

mod broker;

use std::{path::Path, process::Command, time::Duration};

use sparsense_live::{Feed, FeedEvent, Mqtt, Publisher};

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

fn publishing(mut settings: Mqtt, topic: &str) -> (Feed, Publisher) {
    settings.publish_topic = Some(topic.to_owned());
    let (feed, publisher) = settings.connect().unwrap();
    (feed, publisher.unwrap())
}

fn send(publisher: &Publisher, message: &str) {
    assert!(publisher.publish(message));
    assert_eq!(publisher.flush(PATIENCE), 0);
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
    let (feed, alarms) = publishing(broker.settings("mqtt", "net/#"), "net/alarms");
    let (_sensor_feed, sensor) = publishing(broker.settings("mqtt", "unused"), "net/picks");
    send(&alarms, "not fed back");
    send(&sensor, "a,1\nb,2");
    assert_eq!(next_lines(&feed), ["a,1", "b,2"]);

    broker.stop();
    assert!(matches!(feed.receive(PATIENCE).unwrap(), FeedEvent::Disconnected(_)));
    assert!(alarms.publish("raised while away"));
    assert_eq!(alarms.flush(Duration::from_millis(50)), 1);
    broker.resume();
    assert_eq!(feed.receive(PATIENCE).unwrap(), FeedEvent::Reconnected);
    assert_eq!(alarms.flush(PATIENCE), 0);
    send(&sensor, "{\n \"sensor\": \"c\"\n}");
    assert_eq!(next_lines(&feed), ["{  \"sensor\": \"c\" }"]);
}

#[test]
#[ignore = "needs mosquitto"]
fn every_line_is_delivered_or_counted_as_shed() {
    let broker = Broker::start(OPEN, |_| ());
    let mut settings = broker.settings("mqtt", "picks");
    settings.queue_bytes = 2000;
    let (feed, _) = settings.connect().unwrap();
    let (_sensor_feed, sensor) = publishing(broker.settings("mqtt", "unused"), "picks");
    send(&sensor, &"x".repeat(3 << 20));
    (0..500).for_each(|_| assert!(sensor.publish("a,1")));
    assert_eq!(sensor.flush(PATIENCE), 0);
    let (mut kept, mut shed) = (0, 0);
    while kept + shed < 501 {
        match feed.receive(PATIENCE).unwrap() {
            FeedEvent::Lines(batch) => kept += batch.lines().count() as u64,
            FeedEvent::Shed(lines) => shed += lines,
            other => panic!("unexpected {other:?}"),
        }
    }
    assert!(kept > 0 && shed > 0 && kept + shed == 501);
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
    let (feed, _) = with("ours.pem", "right").connect().unwrap();
    let (_sensor_feed, sensor) = publishing(with("ours.pem", "right"), "picks");
    send(&sensor, "a,1");
    assert_eq!(next_lines(&feed), ["a,1"]);

    let refusal = |settings: Mqtt| settings.connect().unwrap_err().to_string();
    assert!(refusal(with("theirs.pem", "right")).contains("certificate"));
    assert!(refusal(with("ours.pem", "wrong")).contains("NotAuthorized"));
    assert!(refusal(with("absent.pem", "right")).contains("absent.pem"));
}
