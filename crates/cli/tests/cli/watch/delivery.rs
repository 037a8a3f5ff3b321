//! Records reach a webhook, however it behaves.

use std::{
    io::Read,
    net::TcpListener,
    sync::mpsc::{self, Receiver},
};

use super::*;

/// A receiver on loopback that answers as `status` says. It passes on the bodies that it accepts.
fn receiver(mut status: impl FnMut(&str) -> u16 + Send + 'static) -> (String, Receiver<String>) {
    let (listener, (accepted, bodies)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}/hook?key=secret", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming() {
            let mut client = BufReader::new(client.unwrap());
            let head: Vec<_> =
                (&mut client).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            assert!(
                head[0] == "POST /hook?key=secret HTTP/1.1"
                    && head.contains(&"content-type: application/json".into())
            );
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let body = io::read_to_string((&mut client).take(length.unwrap())).unwrap();
            let status = status(&body);
            if status == 200 {
                accepted.send(body).unwrap();
            }
            write!(client.get_mut(), "HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n").unwrap();
        }
    });
    (url, bodies)
}

fn received(bodies: &Receiver<String>) -> Vec<Value> {
    bodies.try_iter().flat_map(|body| events(&body)).collect()
}

#[test]
fn a_webhook_that_fails_at_first_gets_every_alarm_in_order() {
    let mut answers = [503, 500, 429].into_iter();
    let (url, bodies) = receiver(move |_| answers.next().unwrap_or(200));
    let mut child = watch(&format!("--webhook {url}"));
    feed(&mut child, &SAMPLE.rows);
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(received(&bodies), SAMPLE.events);
    assert!(output.contains("503") && !output.contains("secret"));
}

#[test]
fn a_record_that_is_too_large_is_posted_in_brief() {
    let (url, bodies) = receiver(|body| if body.contains("\"sensors\"") { 413 } else { 200 });
    let mut child = watch(&format!("--webhook {url}"));
    feed(&mut child, &SAMPLE.rows);
    events_of(child);
    let brief = |event: &Value| (event["id"].clone(), event["sensor_count"].as_u64().unwrap() as usize);
    let whole = |event: &Value| (event["id"].clone(), event["sensors"].as_array().unwrap().len());
    assert!(received(&bodies).iter().map(brief).eq(SAMPLE.events.iter().map(whole)));
}

#[test]
fn a_receiver_that_never_answers_delays_nothing_and_the_next_run_delivers() {
    let (silent, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let state = format!("--state {}/state", folder.path().display());
    let mut child = watch(&format!("{state} --webhook http://{}/", silent.local_addr().unwrap()));
    feed(&mut child, &SAMPLE.rows);
    let mut printed =
        BufReader::new(child.stdout.take().unwrap()).lines().flat_map(|line| events(&line.unwrap()));
    assert_eq!(printed.by_ref().take(SAMPLE.events.len()).collect::<Vec<_>>(), SAMPLE.events);
    signal(&child, "-TERM");
    remark_after(&mut child, "are kept in the state");
    assert!(printed.next().is_none() && child.wait().unwrap().success());

    let (url, bodies) = receiver(|_| 200);
    events_of(watch(&format!("{state} --webhook {url}")));
    assert_eq!(received(&bodies), SAMPLE.events);
}
