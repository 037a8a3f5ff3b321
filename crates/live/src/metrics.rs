//! An endpoint in Prometheus's text format, version 0.0.4.

use std::{
    fmt::Write as _,
    io::{self, Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use crate::{Error, Result, queue::lock};

/// Each of this many threads serves one client at a time.
const SERVING_THREADS: usize = 4;
const REQUEST_BYTES: usize = 8 << 10;
const REQUEST_TIME: Duration = Duration::from_secs(2);

/// One number to report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metric {
    name: &'static str,
    help: &'static str,
    kind: &'static str,
    value: f64,
}

impl Metric {
    /// A count that only rises. By convention its name ends in `_total`.
    pub fn counter(name: &'static str, help: &'static str, count: u64) -> Self {
        Self { name, help, kind: "counter", value: count as f64 }
    }

    /// A level that rises and falls.
    pub fn gauge(name: &'static str, help: &'static str, value: f64) -> Self {
        Self { name, help, kind: "gauge", value }
    }
}

/// Serves the latest metrics at `/metrics` until the process ends. It has no authentication.
#[derive(Debug)]
pub struct MetricsServer {
    address: SocketAddr,
    metrics: Arc<Mutex<Vec<Metric>>>,
}

impl MetricsServer {
    /// Listens on `HOST:PORT`, or on loopback if `address` is only a port. Port 0 takes any free one.
    pub fn start(address: &str) -> Result<Self> {
        let start = || {
            let listener = match address.trim_start_matches(':').parse::<u16>() {
                Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port))?,
                Err(_) => TcpListener::bind(address)?,
            };
            let server = Self { address: listener.local_addr()?, metrics: Arc::default() };
            for _ in 0..SERVING_THREADS {
                let (listener, metrics) = (listener.try_clone()?, Arc::clone(&server.metrics));
                thread::spawn(move || serve(&listener, &metrics));
            }
            Ok(server)
        };
        start().map_err(|source| Error::Metrics { address: address.to_owned(), source })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Replaces what is reported. This is a copy of a few words, so it can be called often.
    pub fn set(&self, metrics: &[Metric]) {
        metrics.clone_into(&mut lock(&self.metrics));
    }
}

fn serve(listener: &TcpListener, metrics: &Mutex<Vec<Metric>>) {
    for client in listener.incoming() {
        match client {
            // A client that goes away is its own concern.
            Ok(client) => drop(answer(client, metrics)),
            // Out of file descriptors, most likely; do not spin.
            Err(_) => thread::sleep(REQUEST_TIME),
        }
    }
}

fn answer(mut client: TcpStream, metrics: &Mutex<Vec<Metric>>) -> io::Result<()> {
    let deadline = Instant::now() + REQUEST_TIME;
    let (mut request, mut length) = ([0; REQUEST_BYTES], 0);
    while !request[..length].windows(4).any(|end| end == b"\r\n\r\n") {
        // A timeout of zero is an error, which ends a client that is too slow.
        client.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match client.read(&mut request[length..])? {
            0 => return Ok(()),
            count => length += count,
        }
    }
    let mut words = request.split(|&byte| byte == b' ' || byte == b'?');
    let (status, body) = match (words.next(), words.next()) {
        (Some(b"GET"), Some(b"/metrics")) => ("200 OK", render(&lock(metrics))),
        _ => ("404 Not Found", "GET /metrics\n".to_owned()),
    };
    let headers = "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nConnection: close";
    client.set_write_timeout(Some(REQUEST_TIME))?;
    client.write_all(
        format!("HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
    )
}

fn render(metrics: &[Metric]) -> String {
    metrics.iter().fold(String::new(), |mut page, Metric { name, help, kind, value }| {
        let value = if *value == f64::INFINITY { "+Inf".to_owned() } else { value.to_string() };
        writeln!(page, "# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}")
            .expect("a string takes any text");
        page
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get(server: &MetricsServer, path: &str) -> String {
        let mut client = TcpStream::connect(server.address()).unwrap();
        write!(client, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        io::read_to_string(client).unwrap()
    }

    #[test]
    fn metrics_are_served_on_loopback_even_beside_a_silent_client() {
        let server = MetricsServer::start("0").unwrap();
        assert!(server.address().ip().is_loopback());
        server.set(&[Metric::counter("picks_total", "Picks seen.", 3), Metric::gauge("lag", "Lag.", 0.5)]);
        let _silent = TcpStream::connect(server.address()).unwrap();
        let page = get(&server, "/metrics");
        assert!(page.starts_with("HTTP/1.1 200"));
        assert!(
            page.contains(
                "\r\n\r\n# HELP picks_total Picks seen.\n# TYPE picks_total counter\npicks_total 3\n"
            )
        );
        assert!(page.ends_with("lag 0.5\n"));
        assert!(get(&server, "/other").starts_with("HTTP/1.1 404"));
        assert!(MetricsServer::start(&server.address().to_string()).is_err());
    }
}
