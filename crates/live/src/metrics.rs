//! An endpoint in Prometheus's text format, version 0.0.4.

use std::{
    convert::Infallible,
    fmt::Write as _,
    future,
    net::{self, Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use hyper::{Method, Request, Response, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, runtime, time};

use crate::{Error, Result, queue::lock};

/// A scrape needs far less than these, and they bound what a stalled client can hold.
const REQUEST_BYTES: usize = 8 << 10;
const REQUEST_TIME: Duration = Duration::from_secs(2);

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
        let start = || {
            let listener = match address.trim_start_matches(':').parse::<u16>() {
                Ok(port) => net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?,
                Err(_) => net::TcpListener::bind(address)?,
            };
            listener.set_nonblocking(true)?;
            let server = Self { address: listener.local_addr()?, metrics: Arc::default() };
            let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
            let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
            let metrics = Arc::clone(&server.metrics);
            thread::spawn(move || runtime.block_on(serve(listener, metrics)));
            Ok(server)
        };
        start().map_err(|source| Error::Metrics { address: address.to_owned(), source })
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

async fn serve(listener: TcpListener, metrics: Arc<Mutex<Vec<PrometheusMetric>>>) {
    let mut http = http1::Builder::new();
    http.keep_alive(false).half_close(true).max_buf_size(REQUEST_BYTES);
    loop {
        let Ok((client, _)) = listener.accept().await else {
            // Out of file descriptors, most likely; do not spin.
            time::sleep(REQUEST_TIME).await;
            continue;
        };
        let metrics = Arc::clone(&metrics);
        let service =
            service_fn(move |request| future::ready(Ok::<_, Infallible>(answer(&request, &metrics))));
        tokio::spawn(time::timeout(REQUEST_TIME, http.serve_connection(TokioIo::new(client), service)));
    }
}

fn answer(request: &Request<Incoming>, metrics: &Mutex<Vec<PrometheusMetric>>) -> Response<String> {
    let is_scrape = request.method() == Method::GET && request.uri().path() == "/metrics";
    let (status, body) =
        if is_scrape { (200, render(&lock(metrics))) } else { (404, "GET /metrics\n".into()) };
    let response = Response::builder().header("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    response.status(status).body(body).expect("the status and the header are valid")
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
