//! Against servers on loopback that follow a script, written from the protocol's specification.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread::{self, JoinHandle},
    time::Duration,
};

use sparsense_live::{Feed, FeedEvent, ResumeTime, SeedLink};

/// For each connection, the commands that must come, each with its answer. Then the server hangs up.
type Script = Vec<Vec<(&'static str, Vec<u8>)>>;

fn server(script: Script) -> (String, JoinHandle<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let serve = move || {
        for exchanges in script {
            let mut client = BufReader::new(listener.accept().unwrap().0);
            for (command, answer) in exchanges {
                let mut line = String::new();
                client.read_line(&mut line).unwrap();
                assert_eq!(line, format!("{command}\r\n"));
                client.get_mut().write_all(&answer).unwrap();
            }
        }
    };
    (address, thread::spawn(serve))
}

fn settings(server: String, stations: &[&str]) -> SeedLink {
    let (stations, since) = (stations.iter().map(|&id| id.into()).collect(), ResumeTime::default());
    since.set(Some(1_700_000_000));
    SeedLink { server, stations, channels: vec!["HH?".into()], sequences: Default::default(), since }
}

fn ok(command: &'static str) -> (&'static str, Vec<u8>) {
    (command, b"OK\r\n".into())
}

fn refused(command: &'static str) -> (&'static str, Vec<u8>) {
    (command, b"ERROR\r\n".into())
}

/// What a feed tells, up to its second disconnection.
fn story(feed: &Feed) -> Vec<String> {
    let mut story = Vec::<String>::new();
    while story.iter().filter(|told| *told == "down").count() < 2 {
        story.push(match feed.receive(Duration::from_secs(30)).unwrap() {
            FeedEvent::Packet(packet) => {
                format!("{} {} {}", packet.station, packet.sequence, packet.record.len())
            }
            FeedEvent::Disconnected(_) => "down".into(),
            FeedEvent::Reconnected => "up".into(),
            other => panic!("{other:?} after {story:?}"),
        });
    }
    story
}

#[test]
fn version_3_resumes_after_the_last_whole_packet_and_wraps_round() {
    let packet = |number: &str| format!("SL{number}{:512}", "000001D APE    HHZGE").into_bytes();
    let hello = || ("HELLO", b"SeedLink v3.1 (2020.075)\r\nA server\r\n".to_vec());
    let cut_short =
        [packet("FFFFFE"), packet("INFO  "), packet("FFFFFF"), packet("000000")[..100].into()].concat();
    let start = || vec![hello(), refused("STATION GONE"), ok("STATION APE GE"), ok("SELECT HH?")];
    let (address, server) = server(vec![
        [start(), vec![refused("TIME 2023,11,14,22,13,20"), ok("DATA"), ("END", cut_short)]].concat(),
        [start(), vec![ok("DATA 000000 2023,11,14,22,13,20"), ("END", packet("000000"))]].concat(),
    ]);
    let stations = ["GONE", "GE.APE", "GE.APE.00", "x\r\nBYE"];
    let (feed, refused) = settings(address, &stations).connect().unwrap();
    assert_eq!(refused, ["GONE", "x\r\nBYE"]);
    assert_eq!(
        story(&feed),
        ["GE_APE 16777214 512", "GE_APE 16777215 512", "down", "up", "GE_APE 0 512", "down"]
    );
    server.join().unwrap();
}

#[test]
fn version_4_takes_any_length_and_resumes_without_a_time_if_it_must() {
    let packet = |format: &[u8], number: u64, length: u32| {
        let payload = vec![0; length.min(5000) as usize];
        [b"SE", format, &length.to_le_bytes(), &number.to_le_bytes(), b"\x06GE_APE", &payload].concat()
    };
    let hello = || ("HELLO", b"SeedLink v4.0 (A/1) :: SLPROTO:3.1 SLPROTO:4.0\r\nA server\r\n".to_vec());
    let start = || vec![hello(), ok("SLPROTO 4.0"), ok("STATION *_APE"), ok("SELECT *_H_H_?")];
    let first = [packet(b"2D", 1 << 40, 4096), packet(b"JI", 0, 9), packet(b"3D", 5, u32::MAX)].concat();
    let again = vec![refused("DATA 1099511627777 2023-11-14T22:13:20Z"), ok("DATA 1099511627777")];
    let (address, server) = server(vec![
        [start(), vec![ok("DATA ALL 2023-11-14T22:13:20Z"), ("END", first)]].concat(),
        [start(), again, vec![("END", packet(b"3D", 7, 300))]].concat(),
    ]);
    let (feed, _) = settings(address, &["APE"]).connect().unwrap();
    assert_eq!(story(&feed), ["GE_APE 1099511627776 4096", "down", "up", "GE_APE 7 300", "down"]);
    server.join().unwrap();
}

#[test]
fn a_server_of_another_kind_or_with_none_of_the_stations_is_an_error() {
    let hello = ("HELLO", b"SeedLink v3.0\r\nA server\r\n".to_vec());
    for (script, cause) in [
        (vec![("HELLO", b"HTTP/1.1 400\r\n".to_vec())], "does not speak SeedLink"),
        (vec![hello, refused("STATION APE")], "none of the sensors"),
    ] {
        let message = settings(server(vec![script]).0, &["APE"]).connect().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
