//! An endpoint in Prometheus's text format, version 0.0.4.

use std::{
    fmt::Write as _,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

use crate::{Result, queue::lock, server::Site};

/// A scrape needs far less than this.
const REQUEST_TIME: Duration = Duration::from_secs(2);
const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// One number to report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PrometheusMetric {
    name: &'static str,
    help: &'static str,
    kind: &'static str,
    value: f64,
}

impl PrometheusMetric {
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
    metrics: Arc<Mutex<Vec<PrometheusMetric>>>,
}

impl MetricsServer {
    /// Listens on `HOST:PORT`, or on loopback if `address` is only a port. Port 0 takes any free one.
    pub fn start(address: &str) -> Result<Self> {
        let metrics = Arc::<Mutex<Vec<_>>>::default();
        let shared = Arc::clone(&metrics);
        let pages =
            Box::new(move |path: &str| (path == "/metrics").then(|| (CONTENT_TYPE, render(&lock(&shared)))));
        let site = Site { what: "metrics", pages, patience: REQUEST_TIME, is_private: false };
        Ok(Self { address: site.start(address)?, metrics })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Replaces what is reported. This is a copy of a few words, so it can be called often.
    pub fn set(&self, metrics: &[PrometheusMetric]) {
        metrics.clone_into(&mut lock(&self.metrics));
    }
}

fn render(metrics: &[PrometheusMetric]) -> String {
    metrics.iter().fold(String::new(), |mut page, PrometheusMetric { name, help, kind, value }| {
        let value = if *value == f64::INFINITY { "+Inf".to_owned() } else { value.to_string() };
        writeln!(page, "# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}")
            .expect("a string takes any text");
        page
    })
}

#[cfg(test)]
mod tests {
    use std::{
        io::{self, Write},
        net::TcpStream,
    };

    use super::*;

    fn get(server: &MetricsServer, path: &str) -> String {
        let mut client = TcpStream::connect(server.address()).unwrap();
        write!(client, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        io::read_to_string(client).unwrap()
    }

    #[test]
    fn metrics_are_served_on_loopback_even_beside_stalled_clients() {
        let server = MetricsServer::start("0").unwrap();
        assert!(server.address().ip().is_loopback());
        server.set(&[
            PrometheusMetric::counter("picks_total", "Picks seen.", 3),
            PrometheusMetric::gauge("lag", "Lag.", 0.5),
        ]);
        let mut stalled = [(); 8].map(|()| TcpStream::connect(server.address()).unwrap());
        stalled[0].write_all(b"GET /met").unwrap();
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
        for client in stalled {
            client.set_read_timeout(Some(30 * REQUEST_TIME)).unwrap();
            assert_eq!(io::read_to_string(client).expect("the server hangs up"), "");
        }
    }
}
