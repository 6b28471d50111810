//! The prost types that `proto/codegen` makes from `proto/schema`.

/// TensorFlow's messages.
#[allow(clippy::large_enum_variant)]
pub mod tensorflow {
    include!("generated/tensorflow.rs");
}

pub mod google {
    /// The messages of protobuf's own that TensorFlow's hold.
    pub mod protobuf {
        include!("generated/google.protobuf.rs");
    }
}

#[cfg(test)]
#[path = "../codegen/src/digest.rs"]
mod digest;

#[test]
fn generated_code_is_up_to_date() {
    assert_eq!(
        digest::of_crate(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap(),
        include_str!("generated/DIGEST").trim(),
        "regenerate with `cargo run --manifest-path proto/codegen/Cargo.toml`"
    );
}
