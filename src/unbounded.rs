//! The serde form of an `f32` that may be infinite. JSON has no such number, so text formats get `"inf"` or `"-inf"`.

use serde::{Deserialize, Deserializer, Serializer, de::Error};

pub fn serialize<S: Serializer>(value: &f32, serializer: S) -> Result<S::Ok, S::Error> {
    if value.is_finite() || !serializer.is_human_readable() {
        serializer.serialize_f32(*value)
    } else {
        serializer.collect_str(value)
    }
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f32, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number, \"inf\" or \"-inf\"")]
    enum Form {
        Number(f32),
        Text(String),
    }

    if !deserializer.is_human_readable() {
        return f32::deserialize(deserializer);
    }
    match Form::deserialize(deserializer)? {
        Form::Number(value) => Ok(value),
        Form::Text(text) => text.parse().map_err(D::Error::custom),
    }
}
