//! A server with OpenAI's transcription API, which answers as a test tells it to.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use diarized::audio::Recording;
use tokio::{net::TcpListener, runtime::Runtime, sync::watch};

use crate::harness::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// `Clip N.`, the Nth that it transcribes. With `verbose_json`, each word has its times.
    Words,
    /// The same, but it refuses `verbose_json`, as OpenAI's later models do.
    TextAlone,
    /// Nothing, until it is told another answer.
    Hang,
    /// Nothing, whatever it is told later.
    Never,
    /// A status, a header and a body.
    Fixed(u16, (&'static str, String), String),
}

/// A request that it got.
#[derive(Clone, Debug)]
pub struct Asked {
    pub authorization: Option<String>,
    /// `name=value`.
    pub fields: Vec<String>,
    pub seconds: f64,
    pub was_transcribed: bool,
}

type Shared = (watch::Receiver<Answer>, Arc<Mutex<Vec<Asked>>>);

pub struct StandIn {
    /// Its base.
    pub url: String,
    answer: watch::Sender<Answer>,
    asked: Arc<Mutex<Vec<Asked>>>,
    _runtime: Runtime,
}

impl StandIn {
    pub fn start(answer: Answer) -> Self {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (answer, asked) = (watch::Sender::new(answer), Arc::default());
        let routes = Router::new().route("/v1/audio/transcriptions", post(transcribe));
        let routes = routes.with_state((answer.subscribe(), Arc::clone(&asked)));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { url, answer, asked, _runtime: runtime }
    }

    pub fn answer(&self, answer: Answer) {
        self.answer.send_replace(answer);
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    /// Waits until it has had this many requests.
    pub fn until_asked(&self, count: usize) {
        eventually("a request to the transcriber", || (self.asked().len() >= count).then_some(()));
    }
}

async fn transcribe(
    State((mut answer, all)): State<Shared>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let asked = read(&headers, body).await;
    let (is_verbose, seconds) =
        (asked.fields.contains(&"response_format=verbose_json".into()), asked.seconds);
    // What it is told once a test has seen this request holds only for later ones.
    let first = answer.borrow().clone();
    let index = {
        let mut all = all.lock().unwrap();
        all.push(asked);
        all.len() - 1
    };
    let answer = match first {
        Answer::Hang => answer.wait_for(|it| *it != Answer::Hang).await.map(|it| it.clone()),
        Answer::Never => std::future::pending().await,
        first => Ok(first),
    };
    match answer {
        Ok(Answer::Fixed(status, header, body)) => {
            (StatusCode::from_u16(status).unwrap(), [header], body).into_response()
        }
        Ok(Answer::TextAlone) if is_verbose => {
            let message = "response_format 'verbose_json' is not compatible with this model";
            let error = json!({"error": {"message": message, "param": "response_format"}});
            (StatusCode::BAD_REQUEST, error.to_string()).into_response()
        }
        _ => {
            let mut all = all.lock().unwrap();
            all[index].was_transcribed = true;
            let number = all.iter().filter(|asked| asked.was_transcribed).count().to_string();
            let mut reply = json!({"text": format!("Clip {number}.")});
            if is_verbose {
                let word = |word: &str, from: f64, to: f64| json!({"word": word, "start": from * seconds, "end": to * seconds});
                reply["words"] = json!([word("Clip", 0.2, 0.5), word(&number, 0.5, 0.95)]);
            }
            axum::Json(reply).into_response()
        }
    }
}

async fn read(headers: &HeaderMap, body: Bytes) -> Asked {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap().to_owned());
    let boundary = multer::parse_boundary(header("content-type").unwrap()).unwrap();
    let body = futures_util::stream::iter([Ok::<_, Infallible>(body)]);
    let (mut form, mut fields, mut samples) =
        (multer::Multipart::new(body, boundary), Vec::new(), 0);
    while let Some(part) = form.next_field().await.unwrap() {
        let name = part.name().unwrap().to_owned();
        if name == "file" {
            let mut file = Recording::from_bytes(part.bytes().await.unwrap().into()).unwrap();
            assert_eq!(file.sample_rate(), 16_000);
            while let Some(more) = file.read().unwrap() {
                samples += more.len();
            }
        } else {
            fields.push(format!("{name}={}", part.text().await.unwrap()));
        }
    }
    let (authorization, seconds) = (header("authorization"), samples as f64 / 16e3);
    Asked { authorization, fields, seconds, was_transcribed: false }
}
