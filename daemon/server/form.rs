//! A file that comes as part of a form, as `curl -F` and a browser's `FormData` send it.

use std::convert::Infallible;

use axum::http::{HeaderMap, header};
use bytes::Bytes;
use futures_util::{FutureExt, stream};
use multer::{Field, Multipart};

use crate::protocol::Problem;

/// What separates the form's parts, if the body is one.
pub(super) fn boundary(headers: &HeaderMap) -> Option<String> {
    multer::parse_boundary(headers.get(header::CONTENT_TYPE)?.to_str().ok()?).ok()
}

/// The one file of a `multipart/form-data` body: the part called `file`, or that has a file name.
pub(super) fn file(body: Vec<u8>, boundary: String) -> Result<Vec<u8>, Problem> {
    let mut form = Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let read = async {
        let mut files = Vec::<Bytes>::new();
        while files.len() < 2
            && let Some(part) = form.next_field().await?
        {
            if is_file(&part) {
                files.push(part.bytes().await?);
            }
        }
        Ok::<_, multer::Error>(files)
    };
    let files = read.now_or_never().unwrap_or(Err(multer::Error::IncompleteStream));
    let [file] = <[Bytes; 1]>::try_from(files.map_err(damaged)?).map_err(|_| not_one_file())?;
    Ok(file.into())
}

pub(super) fn is_file(part: &Field<'_>) -> bool {
    part.name() == Some("file") || part.file_name().is_some()
}

pub(super) fn not_one_file() -> Problem {
    Problem::bad_request("the form must hold one file, as with `curl -F file=@FILE`")
}

pub(super) fn damaged(error: multer::Error) -> Problem {
    if let multer::Error::StreamReadFailed(cause) = &error
        && let Some(problem) = cause.downcast_ref::<Problem>()
    {
        return problem.clone();
    }
    Problem::bad_request(format!("the form is damaged: {error}"))
}

/// The form that a route takes in place of a bare file.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes the body")]
pub(super) struct FileForm {
    #[schema(format = Binary)]
    file: String,
}
