//! The one way to read a stored type: through its constructor, so that a damaged file is refused.

/// Implements `Deserialize` from the stored fields, in their stored order, and the call that checks them.
///
/// Serde's `remote = "Self"` would do much the same, but leaves a public way to read the type unchecked.
#[macro_export]
macro_rules! deserialize_checked {
    ($type:ty, |$($field:ident: $stored:ty),+| $checked:expr) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                struct Stored { $($field: $stored),+ }
                let Stored { $($field),+ } = serde::Deserialize::deserialize(from)?;
                $checked.map_err(serde::de::Error::custom)
            }
        }
    };
}
