//! Posts records to a URL.

use std::{error::Error as StdError, sync::Arc, time::Duration};

use hyper::{Request, StatusCode, Uri, client::conn::http1};
use hyper_util::rt::TokioIo;
use rumqttc::tokio_rustls::TlsConnector;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    runtime::{self, Runtime},
    time,
};

use crate::{
    Error, Outbox, Result, Shorten,
    outbox::{Courier, Failure},
    tls,
};

const ANSWER_TIME: Duration = Duration::from_secs(10);

type Outcome = Result<StatusCode, Box<dyn StdError + Send + Sync>>;

struct Webhook {
    url: Uri,
    tls: Option<TlsConnector>,
    runtime: Runtime,
}

/// Posts each record as JSON to an `http` or `https` URL. Redirections are not followed.
///
/// The URL often holds a secret, so no message repeats it.
pub fn webhook(url: &str, shorten: Shorten) -> Result<Outbox> {
    let form = || Error::Webhook("the URL must be http[s]://HOST[:PORT][/PATH], with no user name".into());
    let url: Uri = url.parse().map_err(|_| form())?;
    let authority = url.authority().ok_or_else(form)?;
    if authority.as_str().contains('@') || authority.host().is_empty() {
        return Err(form());
    }
    let tls = match url.scheme_str() {
        Some("http") => None,
        Some("https") => Some(Arc::new(tls::client_config(None).map_err(Error::Webhook)?).into()),
        _ => return Err(form()),
    };
    let runtime = runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| Error::Webhook(cause.to_string()))?;
    Ok(Outbox::start(Webhook { url, tls, runtime }, shorten))
}

impl Webhook {
    async fn post(&self, record: &str) -> Outcome {
        let host = self.url.host().unwrap_or_default().trim_matches(['[', ']']);
        let port = self.url.port_u16().unwrap_or(if self.tls.is_some() { 443 } else { 80 });
        let stream = TcpStream::connect((host, port)).await?;
        stream.set_nodelay(true)?;
        match &self.tls {
            Some(tls) => self.request(tls.connect(host.to_owned().try_into()?, stream).await?, record).await,
            None => self.request(stream, record).await,
        }
    }

    async fn request(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        record: &str,
    ) -> Outcome {
        let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(time::timeout(ANSWER_TIME, connection));
        let query = self.url.query().map_or(String::new(), |query| format!("?{query}"));
        let request = Request::post(format!("{}{query}", self.url.path()))
            .header("Host", self.url.authority().map_or("", |authority| authority.as_str()))
            .header("Content-Type", "application/json")
            .header("User-Agent", concat!("sparsense/", env!("CARGO_PKG_VERSION")))
            .header("Connection", "close")
            .body(record.to_owned())?;
        Ok(sender.send_request(request).await?.status())
    }
}

impl Courier for Webhook {
    fn deliver(&mut self, record: &str) -> Result<(), Failure> {
        let status = match self
            .runtime
            .block_on(async { time::timeout(ANSWER_TIME, self.post(record)).await })
        {
            Ok(Ok(status)) => status,
            // A receiver may hang up on a body that is too large, without a word.
            Ok(Err(cause)) if cause.is::<hyper::Error>() => return Err(Failure::Failed(cause.to_string())),
            Ok(Err(cause)) => return Err(Failure::Away(cause.to_string())),
            Err(_) => return Err(Failure::Away("it does not answer".into())),
        };
        let cause = format!("it answers {status}");
        match status.as_u16() {
            200..300 => Ok(()),
            408 | 429 | 502..=504 => Err(Failure::Away(cause)),
            500.. => Err(Failure::Failed(cause)),
            _ => Err(Failure::Refused(cause)),
        }
    }
}
