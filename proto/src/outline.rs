//! The part of a `SavedObjectGraph` that says which objects there are, and which a function captures.
//!
//! Decoding steps over the rest. The Python signatures of a ResNet-50's functions alone would take
//! 20 MiB, more than all the rest of freezing.

use std::collections::BTreeMap;

use prost::Message;

use crate::tf::SavedVariable;
use crate::tf::trackable_object_graph::trackable_object::{ObjectReference, SlotVariableReference};

#[derive(Clone, PartialEq, Message)]
pub struct ObjectGraphOutline {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<ObjectOutline>,
    #[prost(btree_map = "string, message", tag = "2")]
    pub concrete_functions: BTreeMap<String, FunctionOutline>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ObjectOutline {
    #[prost(message, repeated, tag = "1")]
    pub children: Vec<ObjectReference>,
    #[prost(message, repeated, tag = "3")]
    pub slot_variables: Vec<SlotVariableReference>,
    #[prost(message, optional, boxed, tag = "7")]
    pub variable: Option<Box<SavedVariable>>,
    #[prost(message, optional, tag = "10")]
    pub resource: Option<()>,
    #[prost(btree_map = "string, message", tag = "11")]
    pub saveable_objects: BTreeMap<String, ()>,
    #[prost(string, tag = "16")]
    pub registered_saver: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct FunctionOutline {
    #[prost(int32, repeated, tag = "2")]
    pub bound_inputs: Vec<i32>,
}
