//! The fields of OpenAI's form, but for its file.

use std::{fmt::Display, str::FromStr};

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::{Deserialize, de::IntoDeserializer};
use utoipa::ToSchema;

use super::errors::Refusal;
use crate::{
    audio::Encoding,
    protocol::{Name, Problem, Requested},
    ranged::ranged,
    transcriber::Fields,
};

const NAMES: &str = "known_speaker_names";
pub(super) const REFERENCES: &str = "known_speaker_references";
/// OpenAI takes four.
const MOST_REFERENCES: usize = 32;
/// They are sent again with every stretch.
const MOST_HINT_BYTES: usize = 64 << 10;

ranged! {
    Temperature(f64), 0.0..=1.0, "a number"
}

/// OpenAI's fields, and some options of a stream. Others, such as `model`, are passed over.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes the body")]
pub(super) struct TranscriptionForm {
    #[schema(format = Binary)]
    file: String,
    #[schema(inline)]
    response_format: Option<ResponseFormat>,
    /// Answer with server-sent events.
    stream: Option<bool>,
    known_speaker_names: Option<Vec<String>>,
    /// For each of those, a data URL of a few seconds of their speech.
    known_speaker_references: Option<Vec<String>>,
    /// With `verbose_json`: `word`, `segment` or both.
    timestamp_granularities: Option<Vec<String>>,
    /// Passed on to the transcriber, as are the next four.
    language: Option<String>,
    languages: Option<Vec<String>>,
    prompt: Option<String>,
    keywords: Option<Vec<String>>,
    temperature: Option<f64>,
    num_speakers: Option<u8>,
    min_speakers: Option<u8>,
    max_speakers: Option<u8>,
    separation: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum ResponseFormat {
    #[default]
    Json,
    DiarizedJson,
    VerboseJson,
    Text,
    Srt,
    Vtt,
}

/// A known speaker.
#[derive(Debug)]
pub(super) struct Reference {
    pub name: Name,
    /// The name exactly as it came.
    pub label: String,
    pub file: Vec<u8>,
}

/// What was asked for.
#[derive(Debug, Default)]
pub(super) struct Form {
    pub format: ResponseFormat,
    pub stream: bool,
    pub references: Vec<Reference>,
    pub with_words: bool,
    /// For the transcriber.
    pub hints: Fields,
    pub options: Requested,
}

fn refuse(param: &'static str, cause: impl Display) -> Refusal {
    Refusal { problem: Problem::bad_request(format!("{param}: {cause}")), param: Some(param) }
}

fn parse<T: FromStr<Err: Display>>(param: &'static str, value: &str) -> Result<T, Refusal> {
    value.parse().map_err(|cause| refuse(param, cause))
}

impl Form {
    /// Clients write a list's name as `name[]`, `name[0]` or `name`, and may send empty what is unset.
    pub fn of(fields: Vec<(String, String)>) -> Result<Self, Refusal> {
        let (mut form, mut labels, mut files) = (Self::default(), Vec::new(), Vec::new());
        let options = &mut form.options;
        (options.encoding, options.transcribe) = (Some(Encoding::F32le), true);
        for (name, value) in fields.into_iter().filter(|(_, value)| !value.is_empty()) {
            match name.split('[').next().unwrap_or_default() {
                "response_format" => {
                    form.format = ResponseFormat::deserialize(value.into_deserializer()).map_err(
                        |cause: serde::de::value::Error| refuse("response_format", cause),
                    )?;
                }
                "stream" => form.stream = parse("stream", &value.to_lowercase())?,
                NAMES => labels.push(value),
                REFERENCES => files.push(value),
                "timestamp_granularities" => match &*value {
                    "word" => form.with_words = true,
                    "segment" => {}
                    _ => return Err(refuse("timestamp_granularities", "expected word or segment")),
                },
                "language" => form.hints.push(("language", value)),
                "languages" => form.hints.push(("languages[]", value)),
                "prompt" => form.hints.push(("prompt", value)),
                "keywords" => form.hints.push(("keywords[]", value)),
                "temperature" => {
                    let temperature: Temperature = parse("temperature", &value)?;
                    form.hints.push(("temperature", temperature.get().to_string()));
                }
                "num_speakers" => options.num_speakers = Some(parse("num_speakers", &value)?),
                "min_speakers" => options.min_speakers = Some(parse("min_speakers", &value)?),
                "max_speakers" => options.max_speakers = Some(parse("max_speakers", &value)?),
                "separation" => options.separation = Some(parse("separation", &value)?),
                "include" => return Err(refuse("include", "there are no log probabilities")),
                "multichannel" => {
                    let remedy = "upload to /v1/streams/ID/audio?multichannel=true&transcribe=true";
                    return Err(refuse("multichannel", format!("this route mixes; {remedy}")));
                }
                _ => {}
            }
        }
        options.check_counts()?;
        form.references = references(labels, files)?;
        form.check().map(|()| form)
    }

    pub fn language(&self) -> Option<String> {
        self.hints.iter().find(|(name, _)| *name == "language").map(|(_, value)| value.clone())
    }

    fn check(&self) -> Result<(), Refusal> {
        use ResponseFormat::*;
        let hint_bytes = self.hints.iter().map(|(name, value)| name.len() + value.len());
        if hint_bytes.sum::<usize>() > MOST_HINT_BYTES {
            Err(refuse("prompt", "with the keywords, it may have 64 KiB"))
        } else if self.stream && matches!(self.format, VerboseJson | Srt | Vtt) {
            Err(refuse("stream", "it needs the response_format diarized_json, json or text"))
        } else if self.with_words && self.format != VerboseJson {
            Err(refuse("timestamp_granularities", "it needs the response_format verbose_json"))
        } else {
            Ok(())
        }
    }
}

/// Gateways add their own parameters, which are passed over. One of the form's would be lost.
pub(super) fn check_query(query: &str) -> Result<(), Problem> {
    let is_a_field = |name: &&str| {
        let fields =
            ["response_format", "stream", "language", "prompt", "separation", "multichannel"];
        fields.contains(name) || name.ends_with("_speakers")
    };
    let mut names = query.split('&').filter_map(|pair| pair.split('=').next());
    names.find(is_a_field).map_or(Ok(()), |name| {
        Err(Problem::bad_request(format!("`{name}` goes in the form, not in the query")))
    })
}

fn references(labels: Vec<String>, files: Vec<String>) -> Result<Vec<Reference>, Refusal> {
    if labels.len() != files.len() {
        let counts = format!("there are {} for {} name(s)", files.len(), labels.len());
        return Err(refuse(REFERENCES, counts));
    }
    if labels.len() > MOST_REFERENCES {
        return Err(refuse(NAMES, format!("there may be {MOST_REFERENCES} at most")));
    }
    let mut references = Vec::<Reference>::new();
    for (label, url) in labels.into_iter().zip(files) {
        let name = parse(NAMES, &label)?;
        if references.iter().any(|earlier| earlier.name == name) {
            return Err(refuse(NAMES, format!("{label:?} is given twice")));
        }
        let file = file_in(&url).ok_or_else(|| {
            refuse(
                REFERENCES,
                format!("that for {label:?} is not `data:audio/wav;base64,…` or the like"),
            )
        })?;
        references.push(Reference { name, label, file });
    }
    Ok(references)
}

/// The command `base64` breaks its output into lines.
fn file_in(data_url: &str) -> Option<Vec<u8>> {
    let (_, data) = data_url.trim_start().strip_prefix("data:")?.split_once(";base64,")?;
    let data = data.bytes().filter(|&byte| byte != b'=' && !byte.is_ascii_whitespace());
    BASE64_STANDARD_NO_PAD.decode(Vec::from_iter(data)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form(query: &str) -> Result<Form, Refusal> {
        let query = query.replace("NAME", NAMES).replace("REF", REFERENCES);
        Form::of(serde_urlencoded::from_str(&query).unwrap())
    }

    #[test]
    fn fields_are_read_as_any_client_writes_them() {
        let form = form(
            "model=x&chunking_strategy[type]=server_vad&stream=True&language=&keywords[]=a&keywords[]=b\
             &NAME[0]=+Ann&NAME=Bo&REF[]=data:audio/wav;base64,YW%0Anu&REF[]=data:;base64,Ym8=",
        );
        let Form { stream, hints, references, .. } = form.unwrap();
        assert!(stream && hints == ["a", "b"].map(|it| ("keywords[]", it.to_owned())));
        let known = references.iter().map(|it| (it.name.as_str(), &*it.label, it.file.len()));
        assert!(known.eq([("Ann", " Ann", 3), ("Bo", "Bo", 2)]));
    }

    #[test]
    fn a_refusal_names_its_field() {
        let long = format!("prompt={}", "a".repeat(MOST_HINT_BYTES));
        let many = "NAME=a&REF=b&".repeat(MOST_REFERENCES + 1);
        for (query, param) in [
            ("response_format=xml", "response_format"),
            ("stream=yes", "stream"),
            ("stream=true&response_format=srt", "stream"),
            ("temperature=2", "temperature"),
            ("timestamp_granularities[]=word", "timestamp_granularities"),
            ("include[]=logprobs", "include"),
            ("num_speakers=0", "num_speakers"),
            ("NAME=Ann", REFERENCES),
            ("NAME=Ann&REF=https://a.example/ann.wav", REFERENCES),
            ("NAME=Ann&NAME=Ann+&REF=data:;base64,&REF=data:;base64,", NAMES),
            (&many, NAMES),
            (&long, "prompt"),
        ] {
            assert_eq!(form(query).unwrap_err().param, Some(param), "{query:.80}");
        }
    }
}
