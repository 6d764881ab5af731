//! Reading requests, such that every refusal is a [`Problem`].

use std::{fmt::Display, str::FromStr, sync::Arc};

use axum::{
    Json,
    extract::{FromRequestParts, RawPathParams},
    http::{StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, de::DeserializeOwned};

use super::App;
use crate::{
    protocol::{Code, Problem, StreamId},
    stream::Streams,
};

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let code = self.code;
        let status = StatusCode::from_u16(code.status()).expect("every code has a valid status");
        let challenge =
            (code == Code::Unauthorized).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, axum::Extension(self.clone()), Json(self)).into_response()
    }
}

/// The streams of a daemon that is ready.
pub(super) struct Ready(pub Arc<Streams>);

impl FromRequestParts<Arc<App>> for Ready {
    type Rejection = Problem;

    async fn from_request_parts(_: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        app.streams().map(Self)
    }
}

/// The path's `{id}`.
pub(super) struct Id(pub StreamId);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let params =
            RawPathParams::from_request_parts(parts, state).await.map_err(Problem::bad_request)?;
        let (_, id) = params.iter().find(|&(name, _)| name == "id").expect("the route has an {id}");
        id.parse().map(Self).map_err(Problem::bad_request)
    }
}

/// The path's last parameter: a `{speaker}` or a `{name}`.
pub(super) struct LastSegment<T>(pub T);

impl<S: Send + Sync, T: FromStr<Err: Display>> FromRequestParts<S> for LastSegment<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let params =
            RawPathParams::from_request_parts(parts, state).await.map_err(Problem::bad_request)?;
        let (_, last) = params.iter().last().expect("the route has a parameter");
        last.parse().map(Self).map_err(Problem::bad_request)
    }
}

/// The query, less the token, which the access check has dealt with.
pub(super) struct Query<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let pairs = parts
            .uri
            .query()
            .unwrap_or_default()
            .split('&')
            .filter(|pair| !pair.starts_with("token="));
        let query = pairs.collect::<Vec<_>>().join("&");
        let query =
            serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
        serde_path_to_error::deserialize(query)
            .map(Self)
            .map_err(|error| Problem::bad_request(format!("query: {error}")))
    }
}

/// The query of a route that takes no options.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoOptions {}
