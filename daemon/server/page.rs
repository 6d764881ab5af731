//! The status page: `web/index.html` at `/` and the rest of `web/` under `/page/`, compiled into the
//! binary. The files hold nothing private, so they need no token.

use std::sync::Arc;

use axum::{
    Router,
    extract::Path,
    http::header,
    response::{IntoResponse, Response},
    routing::get,
};
use include_dir::{Dir, include_dir};

use super::App;
use crate::protocol::{Code, Problem};

static FILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/web");

/// Nothing from elsewhere, nothing inline, and no string ever parsed as markup. `blob:` plays a
/// dropped recording.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

pub(super) fn router() -> Router<Arc<App>> {
    Router::new()
        .route("/", get(async || file("index.html")))
        .route("/page/{*path}", get(async |Path(path): Path<String>| file(&path)))
}

fn file(path: &str) -> Result<Response, Problem> {
    let missing = || Problem::new(Code::NotFound, "the status page has no such file");
    let file = FILES.get_file(path).ok_or_else(missing)?;
    let content_type = match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => return Err(missing()),
    };
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        // The address may hold the token.
        (header::REFERRER_POLICY, "strict-origin"),
    ];
    Ok((headers, file.contents()).into_response())
}
