//! Errors in OpenAI's shape, from which its clients take their messages.

use axum::{
    Extension, Json,
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use super::{PATH, reply};
use crate::protocol::{Code, Problem};

/// A problem, and the form's field that it is with.
#[derive(Debug)]
pub(in crate::server) struct Refusal {
    pub problem: Problem,
    pub param: Option<&'static str>,
}

#[derive(Clone, Copy)]
struct Param(&'static str);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self { problem, param: None }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.param.map(|param| Extension(Param(param))), self.problem).into_response()
    }
}

/// An error of `/v1/audio/transcriptions`.
#[derive(Serialize, ToSchema)]
pub(super) struct OpenaiError<'a> {
    #[schema(inline)]
    error: Details<'a>,
}

#[derive(Serialize, ToSchema)]
struct Details<'a> {
    message: &'a str,
    /// `invalid_request_error` or `server_error`.
    r#type: &'static str,
    /// The field that is at fault, if one is.
    #[schema(required)]
    param: Option<&'static str>,
    code: Code,
}

impl<'a> OpenaiError<'a> {
    fn of(Problem { code, message }: &'a Problem, param: Option<&'static str>) -> Self {
        let r#type = if code.status() < 500 { "invalid_request_error" } else { "server_error" };
        Self { error: Details { message, r#type, param, code: *code } }
    }
}

/// Rewrites every refusal of the route, those of the access checks too.
pub(in crate::server) async fn reshape(request: Request, next: Next) -> Response {
    let is_openais = request.uri().path() == PATH;
    let (head, body) = next.run(request).await.into_parts();
    match head.extensions.get::<Problem>().filter(|_| is_openais) {
        Some(problem) => {
            let param = head.extensions.get().map(|&Param(param)| param);
            let body = Json(OpenaiError::of(problem, param)).into_response().into_body();
            let mut response = Response::from_parts(head, body);
            response.headers_mut().remove(axum::http::header::CONTENT_LENGTH);
            response
        }
        None => Response::from_parts(head, body),
    }
}

/// For a reply that has begun.
pub(super) fn event(problem: &Problem) -> String {
    reply::event(&OpenaiError::of(problem, None))
}
