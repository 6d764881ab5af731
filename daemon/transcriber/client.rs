//! One request to a server with OpenAI's transcription API, and what its answer means.

use std::{ops::Range, time::Duration};

use ring::rand::{SystemRandom, generate};
use serde_json::Value;
use ureq::{
    Agent,
    http::{HeaderMap, StatusCode, header},
    tls::{RootCerts, TlsConfig},
};

use crate::{
    config::{Endpoint, Token},
    diarize::{Millis, SAMPLE_RATE},
    words::Passage,
};

/// What the daemon calls itself, before its version.
pub const USER_AGENT: &str = "diarized/";
/// A hundred times what the most talkative server says of the longest stretch.
const MOST_REPLY_BYTES: u64 = 1 << 20;
/// Over twice the fastest talk, in characters: this many, and so many more for each second. More is
/// a model that is caught in a loop.
const MOST_TEXT: (f64, f64) = (400.0, 50.0);
/// What Whisper writes that nobody said: for silence, and for a change of speaker.
const NOT_WORDS: [&str; 2] = ["[BLANK_AUDIO]", ">>"];
/// Uvicorn and whisper.cpp close a connection that has been idle for 5 s.
const KEEP_ALIVE: Duration = Duration::from_secs(3);
const QUOTED_CHARS: usize = 200;

/// A request's fields, but for its audio and its format.
pub type Fields = Vec<(&'static str, String)>;

/// A stretch, as it is sent.
pub struct Clip {
    pub samples: Vec<i16>,
    /// Where they begin on the stream's clock.
    pub start: Millis,
    pub speech: Range<Millis>,
    pub channel: Option<u8>,
}

/// Why a request brought no words. The cause follows the server's name, and holds no key.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Failure {
    pub remedy: Remedy,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Remedy {
    TryAgain,
    /// Too many requests: perhaps with how long to make none.
    Wait(Option<Duration>),
    /// The request is at fault, which may be for its `verbose_json`.
    AskForLess,
    /// Only the operator can mend it.
    None,
}

pub(super) struct Client {
    agent: Agent,
    pub endpoint: Endpoint,
    pub key: Option<Token>,
}

impl Client {
    /// It follows no redirect, and takes no proxy to this machine: speech and the key go where the
    /// operator said.
    pub fn new(endpoint: Endpoint, key: Option<Token>, connections: usize) -> Self {
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(format!("{USER_AGENT}{}", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_age(KEEP_ALIVE)
            .max_idle_connections(connections)
            .max_idle_connections_per_host(connections);
        let config = if endpoint.is_local() { config.proxy(None) } else { config };
        Self { agent: config.build().into(), endpoint, key }
    }

    /// Blocks for up to `patience`.
    pub fn ask(
        &self,
        clip: &Clip,
        fields: &Fields,
        with_times: bool,
        patience: Duration,
    ) -> Result<Passage, Failure> {
        let (content_type, form) = form(&clip.samples, fields, with_times);
        let mut request = self.agent.post(self.endpoint.expose().as_str());
        if let Some(key) = &self.key {
            request = request.header(header::AUTHORIZATION, key.bearer());
        }
        let request = request.content_type(content_type).config().timeout_global(Some(patience));
        let answer = request.build().send(&form).and_then(|response| {
            let (head, body) = response.into_parts();
            Ok((head, body.into_with_config().limit(MOST_REPLY_BYTES).read_to_vec()?))
        });
        match answer {
            Ok((head, body)) if head.status.is_success() => self.words(&body, clip),
            Ok((head, body)) => Err(self.refusal(head.status, &head.headers, &body)),
            Err(ureq::Error::BodyExceedsLimit(_)) => {
                Err(passing("answered with over 1 MiB".into()))
            }
            Err(error) => Err(passing(self.hide(&format!("did not answer ({error})")))),
        }
    }

    fn words(&self, body: &[u8], clip: &Clip) -> Result<Passage, Failure> {
        let Clip { start, ref speech, channel, .. } = *clip;
        // An empty body, `{}` or `[]` would lose the speech without a gap.
        let has_text =
            || serde_json::from_slice(body).is_ok_and(|it: Value| it["text"].is_string());
        let passage = Passage::of_reply(body, start, speech.clone(), channel).ok();
        let mut passage = passage
            .filter(|passage| !passage.words.is_empty() || has_text())
            .ok_or_else(|| passing(format!("answered with no transcript: {}", self.quote(body))))?;
        passage.words.retain(|word| !NOT_WORDS.contains(&&*word.text));
        let chars: usize = passage.words.iter().map(|word| word.text.chars().count()).sum();
        let seconds = (speech.end - speech.start).seconds();
        if chars as f64 > MOST_TEXT.0 + MOST_TEXT.1 * seconds {
            return Err(passing(format!("answered {seconds} s of speech with {chars} characters")));
        }
        Ok(passage)
    }

    fn refusal(&self, status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Failure {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let wait = |name, unit: f64| {
            Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * unit).ok()
        };
        let wait = wait("retry-after-ms", 1e-3).or_else(|| wait("retry-after", 1.0));
        let said = self.quote(body);
        let (remedy, said) = match status.as_u16() {
            300..400 => {
                let to = header("location").and_then(|it| it.split(['?', '#']).next());
                let to = self.hide(to.unwrap_or("?"));
                (Remedy::None, format!("no redirect is followed, so give the address itself: {to}"))
            }
            // OpenAI would show both ends of the key.
            401 | 403 if self.key.is_some() => (Remedy::None, "check its key".into()),
            401 | 403 => (Remedy::None, "give its key with --transcriber-key-file".into()),
            404 | 405 => (
                Remedy::None,
                format!("{said}. Check the model, and the URL, which mostly ends in /v1"),
            ),
            429 => (Remedy::Wait(wait), said),
            503 if wait.is_some() => (Remedy::Wait(wait), said),
            400 | 415 | 422 | 501 => (Remedy::AskForLess, said),
            500 if said.contains("verbose_json") || said.contains("timestamp") => {
                (Remedy::AskForLess, said)
            }
            408 | 409 | 500.. => (Remedy::TryAgain, said),
            _ => (Remedy::None, said),
        };
        Failure { remedy, cause: format!("answered {status}: {said}") }
    }

    /// The message in an error of OpenAI's, vLLM's, whisper.cpp's or FastAPI's shape, or else the body.
    fn quote(&self, body: &[u8]) -> String {
        let text = match serde_json::from_slice::<Value>(body) {
            Ok(json) => {
                let places = ["/error/message", "/message", "/error", "/detail"];
                let message = places.iter().find_map(|place| json.pointer(place)?.as_str());
                message.map_or_else(|| json.to_string(), String::from)
            }
            Err(_) => String::from_utf8_lossy(body).into_owned(),
        };
        format!("{:?}", String::from_iter(self.hide(&text).trim().chars().take(QUOTED_CHARS)))
    }

    /// A server may repeat what it was sent.
    fn hide(&self, text: &str) -> String {
        let url = self.endpoint.expose();
        let text = self.key.as_ref().map_or_else(|| text.into(), |key| key.hide_in(text));
        let secrets = [url.password(), url.query()].into_iter().flatten();
        secrets.filter(|it| !it.is_empty()).fold(text, |text, secret| text.replace(secret, "…"))
    }
}

fn passing(cause: String) -> Failure {
    Failure { remedy: Remedy::TryAgain, cause }
}

/// The content type and the body. The boundary is random, so that no prompt can hold it.
fn form(samples: &[i16], fields: &Fields, with_times: bool) -> (String, Vec<u8>) {
    let random = generate(&SystemRandom::new()).expect("the system has random numbers").expose();
    let boundary = format!("{:032x}", u128::from_le_bytes(random));
    let format: &[_] = match with_times {
        // Without `segment`, OpenAI leaves the segments out, and others may have nothing else.
        true => &[
            ("response_format", "verbose_json"),
            ("timestamp_granularities[]", "word"),
            ("timestamp_granularities[]", "segment"),
        ],
        false => &[("response_format", "json")],
    };
    let part =
        |name: &str| format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
    let mut head = String::new();
    for (name, value) in fields.iter().map(|it| (it.0, &*it.1)).chain(format.iter().copied()) {
        head += &format!("{}\r\n\r\n{value}\r\n", part(name));
    }
    head += &(part("file") + "; filename=\"speech.wav\"\r\nContent-Type: audio/wav\r\n\r\n");
    let body = [head.into_bytes(), wav(samples), format!("\r\n--{boundary}--\r\n").into_bytes()];
    (format!("multipart/form-data; boundary={boundary}"), body.concat())
}

/// The one format that every server reads.
fn wav(samples: &[i16]) -> Vec<u8> {
    let (bytes, rate) = (2 * samples.len() as u32, SAMPLE_RATE as u32);
    let [integers, mono, frame_bytes, bits] = [1, 1, 2, 16].map(u16::to_le_bytes);
    let [whole, format, rate, byte_rate, data] =
        [36 + bytes, 16, rate, 2 * rate, bytes].map(u32::to_le_bytes);
    let format: [&[u8]; 7] = [&format, &integers, &mono, &rate, &byte_rate, &frame_bytes, &bits];
    let mut file = [&b"RIFF"[..], &whole, b"WAVEfmt ", &format.concat(), b"data", &data].concat();
    file.extend(samples.iter().flat_map(|sample| sample.to_le_bytes()));
    file
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client() -> Client {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "sk/secret\r\n").unwrap();
        let key = Token::of_transcriber(Some(file.path())).unwrap();
        Client::new("http://me:secret@127.0.0.1:1/v1?key=secret".parse().unwrap(), key, 1)
    }

    #[test]
    fn each_refusal_has_its_remedy_and_a_cause_without_secrets() {
        let seconds = |it| Remedy::Wait(Some(Duration::from_secs_f64(it)));
        let late = format!("{}sk/secret", "x".repeat(QUOTED_CHARS - 7));
        for (status, header, body, remedy, cause) in [
            (400, "", r#"{"error":{"message":"no sk\/secret"}}"#, Remedy::AskForLess, "\"no …\""),
            (400, "", r#"{"object":"error","message":"a\nb"}"#, Remedy::AskForLess, r"a\nb"),
            (500, "", r#"{"detail":"no timestamps"}"#, Remedy::AskForLess, "no timestamps"),
            (401, "", "Incorrect API key: sk/sec***", Remedy::None, "check its key"),
            (404, "", "not /v1?key=secret", Remedy::None, "ends in /v1"),
            (307, "location:https://b.example/?sec", "", Remedy::None, "https://b.example/"),
            (429, "retry-after:2", "", seconds(2.0), "429"),
            (503, "retry-after-ms:250", "", seconds(0.25), "503"),
            (429, "retry-after:Fri, 1 Jan 2027 00:00:00 GMT", "", Remedy::Wait(None), "429"),
            (502, "", &late, Remedy::TryAgain, "x…"),
        ] {
            let header = header.split_once(':').map(|(name, value)| {
                (header::HeaderName::from_static(name), value.parse().unwrap())
            });
            let status = StatusCode::from_u16(status).unwrap();
            let failure = client().refusal(status, &HeaderMap::from_iter(header), body.as_bytes());
            assert_eq!(failure.remedy, remedy, "{failure:?}");
            assert!(failure.cause.contains(cause) && !failure.cause.contains("sec"), "{failure:?}");
        }
    }

    #[test]
    fn what_nobody_said_is_left_out_and_nonsense_is_a_failure() {
        let (start, speech) = (Millis(750), Millis(1_000)..Millis(2_000));
        let clip = Clip { samples: Vec::new(), start, speech, channel: None };
        let words = |body: &str| {
            let words = client().words(body.as_bytes(), &clip)?.words;
            Ok::<_, Failure>(Vec::from_iter(words.into_iter().map(|word| word.text)).join(" "))
        };
        assert_eq!(words(r#"{"text":" >> Yes.\n [BLANK_AUDIO]\n"}"#).unwrap(), "Yes.");
        assert_eq!(words(r#"{"text":""}"#).unwrap(), "");
        let looping = format!(r#"{{"text":"{}"}}"#, "I'm sure. ".repeat(70));
        for nonsense in
            ["", "<html>", "{}", "[]", r#"{"error":"no file"}"#, r#"{"text":"#, &looping]
        {
            assert_eq!(
                words(nonsense).map_err(|it| it.remedy),
                Err(Remedy::TryAgain),
                "{nonsense}"
            );
        }
    }
}
