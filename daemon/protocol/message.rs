//! The text frames that a sender sends.

use serde::{Deserialize, Serialize};

use super::{Code, Problem};

/// A sender's text frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Message {
    /// As if that much silence had been sent.
    Skip { seconds: f64 },
    /// Label all that was received, now. The stream goes on.
    Flush {},
    /// Label the rest, send `ended`, close.
    End {},
}

/// Far above the longest message, and small enough that a frame of JSON costs nothing to refuse.
const MAX_BYTES: usize = 1024;

impl Message {
    /// Reads a text frame whose `skip` may be up to `max_skip` seconds.
    pub fn parse(text: &str, max_skip: f64) -> Result<Self, Problem> {
        let bad = |cause: &dyn std::fmt::Display| {
            let expected = r#"a text frame is {"type":"skip","seconds":N}, {"type":"flush"} or {"type":"end"}"#;
            Problem::new(
                Code::BadMessage,
                format!("{cause}: {expected}, and audio goes in binary frames"),
            )
        };
        if text.len() > MAX_BYTES {
            return Err(bad(&format_args!("more than {MAX_BYTES} bytes of text")));
        }
        match serde_json::from_str(text).map_err(|error| bad(&error))? {
            Self::Skip { seconds } if seconds < 0.0 => Err(bad(&"a negative skip")),
            Self::Skip { seconds } if seconds > max_skip => Err(Problem::new(
                Code::TooLarge,
                format!("one skip may be {max_skip} s at most (limits.skip_seconds); send several"),
            )),
            message => Ok(message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_read_strictly() {
        let parse = |text| Message::parse(text, 60.0).map_err(|problem| problem.code);
        assert_eq!(parse(r#"{"type":"end"}"#), Ok(Message::End {}));
        assert_eq!(parse(r#"{"type":"flush"}"#), Ok(Message::Flush {}));
        assert_eq!(parse(r#"{"seconds":4,"type":"skip"}"#), Ok(Message::Skip { seconds: 4.0 }));
        assert_eq!(parse(r#"{"type":"skip","seconds":61}"#), Err(Code::TooLarge));
        for bad in [
            "",
            "end",
            r#"{"type":"skip"}"#,
            r#"{"type":"skip","seconds":-1}"#,
            r#"{"type":"end","x":1}"#,
        ] {
            assert_eq!(parse(bad), Err(Code::BadMessage), "{bad}");
        }
    }
}
