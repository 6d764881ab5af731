//! Numbers that cannot be out of range, whether they come from a flag, the file or a query.

/// Defines a number type with inclusive bounds, and an error that states them.
macro_rules! ranged {
    ($(#[$doc:meta])* $name:ident($number:ident), $range:expr, $unit:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, utoipa::ToSchema)]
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

            fn expected() -> String {
                format!("expected {} from {} to {}", $unit, ($range).start(), ($range).end())
            }
        }

        impl TryFrom<f64> for $name {
            type Error = String;

            fn try_from(value: f64) -> Result<Self, String> {
                let number = value as $number;
                if number as f64 == value && ($range).contains(&number) {
                    Ok(Self(number))
                } else {
                    Err(format!("{}, not {value}", Self::expected()))
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let value = <f64 as serde::Deserialize>::deserialize(deserializer).map_err(|_| Self::expected());
                value.and_then(Self::try_from).map_err(serde::de::Error::custom)
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.trim().parse::<f64>().map_err(|_| Self::expected())?.try_into()
            }
        }
    };
}

pub(crate) use ranged;
