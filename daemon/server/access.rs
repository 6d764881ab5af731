//! Who may ask. The token keeps out other people; the host and origin checks keep out other web
//! pages, which a browser on this machine would otherwise let reach a loopback address.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::App;
use crate::{
    config::Server,
    protocol::{Code, Problem},
};

pub(super) async fn check_token(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    if !is_authorised(&app, &request) {
        let message = "the token is missing or wrong: send it as `Authorization: Bearer TOKEN` or as `?token=TOKEN`";
        return Err(Problem::new(Code::Unauthorized, message));
    }
    Ok(next.run(request).await)
}

/// Whether the request has the daemon's token, or needs none.
pub(super) fn is_authorised(app: &App, request: &Request) -> bool {
    let Some(token) = &app.token else { return true };
    let in_header = (request.headers().get(header::AUTHORIZATION))
        .and_then(|value| value.to_str().ok()?.split_once(' '))
        .is_some_and(|(scheme, offered)| {
            scheme.eq_ignore_ascii_case("bearer") && token.matches(offered.trim())
        });
    // A token has no spaces, so one that decodes to a space is a `+` that nobody escaped.
    let in_query =
        url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes())
            .find(|(key, _)| key == "token")
            .is_some_and(|(_, offered)| token.matches(&offered.replace(' ', "+")));
    in_header || in_query
}

pub(super) async fn check_host_and_origin(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    check_host(&app.config.server, request.headers())?;
    let foreign_origin = foreign_origin(&app.config.server, request.headers())?;
    let mut response = match foreign_origin {
        Some(_) if request.method() == Method::OPTIONS => preflight(),
        _ => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if let Some(origin) = foreign_origin {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.append(header::VARY, HeaderValue::from_static("origin"));
    }
    Ok(response)
}

/// A page can point a name of its own at this machine, and then counts as the same origin. It cannot
/// do that with an address or with `localhost`.
fn check_host(server: &Server, headers: &HeaderMap) -> Result<(), Problem> {
    let Some(host) = headers.get(header::HOST) else { return Ok(()) };
    let host = Authority::try_from(host.as_bytes())
        .ok()
        .and_then(|authority| url::Host::parse(authority.host()).ok());
    let url::Host::Domain(name) =
        host.ok_or_else(|| Problem::bad_request("the Host header is malformed"))?
    else {
        return Ok(());
    };
    let name = name.trim_end_matches('.');
    if name == "localhost"
        || server.allowed_hosts.iter().any(|allowed| allowed.0 == name || allowed.0 == "*")
    {
        return Ok(());
    }
    Err(Problem::new(
        Code::Forbidden,
        format!("host name {name:?} is not allowed: add it to server.allowed_hosts"),
    ))
}

/// The request's origin, if it is another site's and allowed.
fn foreign_origin(server: &Server, headers: &HeaderMap) -> Result<Option<HeaderValue>, Problem> {
    let Some(value) = headers.get(header::ORIGIN) else { return Ok(None) };
    let origin = String::from_utf8_lossy(value.as_bytes());
    let own = (origin.split_once("://").zip(headers.get(header::HOST))).is_some_and(
        |((_, authority), host)| authority.as_bytes().eq_ignore_ascii_case(host.as_bytes()),
    );
    if own {
        Ok(None)
    } else if server.allowed_origins.iter().any(|allowed| allowed.0 == origin || allowed.0 == "*") {
        Ok(Some(value.clone()))
    } else if origin == "null" {
        let message = "a page without an origin, such as a local file, is not allowed: serve it \
                       over HTTP, and add that origin to server.allowed_origins";
        Err(Problem::new(Code::Forbidden, message))
    } else {
        Err(Problem::new(
            Code::Forbidden,
            format!("origin {origin:?} is not allowed: add it to server.allowed_origins"),
        ))
    }
}

fn preflight() -> Response {
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, PATCH, DELETE"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ];
    (StatusCode::NO_CONTENT, headers).into_response()
}
