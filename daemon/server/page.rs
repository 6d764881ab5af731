//! The status page's files, compiled into the binary.

use std::sync::Arc;

use axum::{Router, response::Html, routing::get};

use super::App;

pub(super) fn router() -> Router<Arc<App>> {
    Router::new().route("/", get(Html(include_str!("../../web/index.html"))))
}
