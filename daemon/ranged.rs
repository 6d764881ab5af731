//! Numbers that cannot be out of range, whether they come from a flag, the file or a query.

/// Defines a number type with inclusive bounds, and an error that states them.
macro_rules! ranged {
    ($(#[$doc:meta])* $name:ident($number:ident), $range:expr, $unit:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[serde(try_from = "f64")]
        pub struct $name($number);

        impl $name {
            /// For defaults. Panics when out of range.
            #[allow(dead_code, reason = "not every such type has a default")]
            pub fn new(value: $number) -> Self {
                assert!(($range).contains(&value));
                Self(value)
            }

            pub fn get(self) -> $number {
                self.0
            }

            fn refusal(value: impl std::fmt::Debug) -> String {
                format!("{value:?} is not allowed: expected {} from {} to {}", $unit, ($range).start(), ($range).end())
            }
        }

        impl TryFrom<f64> for $name {
            type Error = String;

            fn try_from(value: f64) -> Result<Self, String> {
                let number = value as $number;
                if number as f64 == value && ($range).contains(&number) {
                    Ok(Self(number))
                } else {
                    Err(Self::refusal(format_args!("{value}")))
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.trim().parse::<f64>().map_err(|_| Self::refusal(text))?.try_into()
            }
        }
    };
}

pub(crate) use ranged;
