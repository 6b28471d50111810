//! Freeze, convert, inspect and compare TensorFlow models, without TensorFlow.
