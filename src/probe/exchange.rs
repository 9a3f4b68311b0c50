//! The one HTTP request.

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::{self, Either};
use http::header::{AUTHORIZATION, HOST, USER_AGENT};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::TokioIo;
use url::{Position, Url};

use super::route::Stream;
use super::tls::broken;
use super::{Failure, Stage};
use crate::cluster_api::HOOK_API_VERSION;

/// Several times the answer of a server with the most handlers that a config can hold.
const MAX_BYTES: usize = 1 << 20;
const MAX_QUOTED: usize = 200;

/// The body of the answer, if its status is 200.
pub async fn discover(stream: impl Stream + 'static, url: &Url) -> Result<Bytes, Failure> {
    let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await;
    let (mut sender, connection) = handshake.map_err(|error| broken("the request failed", &error))?;
    let answer = Box::pin(async move {
        let response = sender.send_request(request(url)?).await;
        read(response.map_err(|error| broken("the request failed", &error))?).await
    });
    // The connection is driven here and not in a task, so that it ends with a probe that runs out of time.
    match future::select(answer, connection).await {
        Either::Left((answer, _)) => answer,
        Either::Right((Err(error), _)) => Err(broken("the request failed", &error)),
        Either::Right((Ok(()), answer)) => answer.await,
    }
}

fn request(url: &Url) -> Result<Request<Full<Bytes>>, Failure> {
    let mut request = Request::post(&url[Position::BeforePath..Position::AfterQuery])
        .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
        .header(USER_AGENT, concat!("kubectl-extguard/", env!("CARGO_PKG_VERSION")));
    if !url.username().is_empty() || url.password().is_some() {
        let credentials = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let escaped = credentials.replace('+', "%2B").replace('&', "%26");
        let plain: String = url::form_urlencoded::parse(escaped.as_bytes()).map(|(text, _)| text).collect();
        request = request.header(AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(plain)));
    }
    let body = format!(r#"{{"kind":"DiscoveryRequest","apiVersion":"{HOOK_API_VERSION}"}}"#);
    request.body(body.into()).map_err(|error| Stage::Config.failed(error))
}

async fn read(response: Response<Incoming>) -> Result<Bytes, Failure> {
    let status = response.status();
    if status.is_redirection() {
        return Err(Stage::Status.failed(format!("HTTP {status}; redirects are not followed")));
    }
    let body = Limited::new(response.into_body(), MAX_BYTES).collect().await.map(|body| body.to_bytes());
    match body {
        body if status != StatusCode::OK => {
            let start: String = String::from_utf8_lossy(&body.unwrap_or_default()).chars().take(MAX_QUOTED).collect();
            Err(Stage::Status.failed(format!("HTTP {status}: {:?}", start.trim())))
        }
        Ok(body) => Ok(body),
        Err(error) if error.is::<LengthLimitError>() => Err(Stage::Content.failed("the answer is larger than 1 MiB")),
        Err(error) => Err(broken("the answer broke off", &*error)),
    }
}
