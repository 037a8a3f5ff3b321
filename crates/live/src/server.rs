//! A small HTTP server, for metrics and the live page.

use std::{
    convert::Infallible,
    future,
    net::{self, IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
    thread,
    time::Duration,
};

use hyper::{
    Method, Request, Response, body::Incoming, http::uri::Authority, server::conn::http1, service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpListener, runtime, time};

use crate::{Error, Result};

/// A request needs far less than this, and it bounds what a stalled client can hold.
const REQUEST_BYTES: usize = 32 << 10;

/// The content type and the content at a path, if there is any.
type Pages = dyn Fn(&str) -> Option<(&'static str, String)> + Send + Sync;

/// What to serve, and how.
pub(crate) struct Site {
    pub what: &'static str,
    pub pages: Box<Pages>,
    /// How long one request may take.
    pub patience: Duration,
    /// Whether, on loopback, it refuses other host names. Through one of those, any web site could read it.
    pub is_private: bool,
}

/// Serves `pages`, which gives the content type and the content at a path, until the process ends.
///
/// It listens on `HOST:PORT`, or on loopback if `address` is only a port, and returns where. Port 0 takes any free
/// one. It has no authentication.
pub fn serve_pages(
    address: &str,
    pages: impl Fn(&str) -> Option<(&'static str, String)> + Send + Sync + 'static,
) -> Result<SocketAddr> {
    Site { what: "the page", pages: Box::new(pages), patience: Duration::from_secs(30), is_private: true }
        .start(address)
}

impl Site {
    pub fn start(mut self, address: &str) -> Result<SocketAddr> {
        let what = self.what;
        let start = || {
            let listener = match address.trim_start_matches(':').parse::<u16>() {
                Ok(port) => net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?,
                Err(_) => net::TcpListener::bind(address)?,
            };
            listener.set_nonblocking(true)?;
            let local = listener.local_addr()?;
            self.is_private &= local.ip().is_loopback();
            let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
            let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
            thread::spawn(move || runtime.block_on(Arc::new(self).serve(listener)));
            Ok(local)
        };
        start().map_err(|source| Error::Serve { what, address: address.to_owned(), source })
    }

    async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut http = http1::Builder::new();
        http.keep_alive(false).half_close(true).max_buf_size(REQUEST_BYTES);
        loop {
            let Ok((client, _)) = listener.accept().await else {
                // Out of file descriptors, most likely; do not spin.
                time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            let site = Arc::clone(&self);
            let service =
                service_fn(move |request| future::ready(Ok::<_, Infallible>(site.answer(&request))));
            tokio::spawn(time::timeout(self.patience, http.serve_connection(TokioIo::new(client), service)));
        }
    }

    fn answer(&self, request: &Request<Incoming>) -> Response<String> {
        let is_local = |host: Authority| {
            host.host() == "localhost" || host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        };
        let host = request.headers().get("Host").map(|host| Authority::try_from(host.as_bytes()));
        let (status, (kind, body)) = if self.is_private && host.is_some_and(|host| !host.is_ok_and(is_local))
        {
            (403, ("text/plain", "ask for localhost\n".into()))
        } else {
            let page =
                (request.method() == Method::GET).then(|| (self.pages)(request.uri().path())).flatten();
            page.map_or_else(|| (404, ("text/plain", "not found\n".into())), |page| (200, page))
        };
        let response = Response::builder().header("Content-Type", kind).header("Cache-Control", "no-store");
        response.status(status).body(body).expect("the status and the headers are valid")
    }
}
