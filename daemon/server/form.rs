//! A file that comes as part of a form, as `curl -F` and a browser's `FormData` send it.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use multer::Multipart;

use crate::protocol::Problem;

/// The one file of a `multipart/form-data` body: the part called `file`, or that has a file name.
pub(super) fn file(body: Vec<u8>, boundary: String) -> Result<Vec<u8>, Problem> {
    let mut form = Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let read = async {
        let mut files = Vec::<Bytes>::new();
        while files.len() < 2
            && let Some(part) = form.next_field().await?
        {
            if part.name() == Some("file") || part.file_name().is_some() {
                files.push(part.bytes().await?);
            }
        }
        Ok::<_, multer::Error>(files)
    };
    let files = read.now_or_never().unwrap_or(Err(multer::Error::IncompleteStream));
    let files =
        files.map_err(|error| Problem::bad_request(format!("the form is damaged: {error}")));
    match <[Bytes; 1]>::try_from(files?) {
        Ok([file]) => Ok(file.into()),
        Err(_) => {
            Err(Problem::bad_request("the form must hold one file, as with `curl -F file=@FILE`"))
        }
    }
}

/// The form that a route takes in place of a bare file.
#[derive(utoipa::ToSchema)]
#[expect(dead_code, reason = "it only describes the body")]
pub(super) struct FileForm {
    #[schema(format = Binary)]
    file: String,
}
