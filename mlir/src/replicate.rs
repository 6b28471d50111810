//! The attributes of `tf_device.replicate`, which passes read and write. The text has them in forms
//! that an `AttrValue` lacks, and the IR in the forms that [`graphfrost_ir::replicate`] describes.

use graphfrost_base::Result;
use graphfrost_ir::replicate::{DEVICES_PREFIX, REPLICAS, SEGMENTS};
use graphfrost_ir::{Attr, Attrs};

use crate::print::{put_name, put_string};
use crate::spelling;
use crate::syntax::{Attribute, Dict, ParsedAttr};

const DEVICES: &str = "devices";

/// Takes the attributes that have their proper forms out of `dict`. Any other stays as it is spelled.
pub fn read(dict: &mut Dict) -> Result<Vec<(String, Attr)>> {
    let (mut found, mut rest) = (Vec::new(), Vec::new());
    for (key, attribute) in std::mem::take(&mut dict.0) {
        match (key.as_str(), &attribute.value) {
            (REPLICAS, ParsedAttr::Widened(count)) if is_count(count) => {
                found.push((key, count.clone()));
            }
            (SEGMENTS, ParsedAttr::Integers(sizes)) => {
                found.push((key, Attr::ints(sizes.iter().copied())));
            }
            (DEVICES, ParsedAttr::Dict(aliases))
                if !aliases.0.is_empty() && aliases.0.iter().all(|(_, it)| lists_strings(it)) =>
            {
                for (alias, devices) in &aliases.0 {
                    let key = format!("{DEVICES_PREFIX}{alias}");
                    found.extend(devices.to_attr()?.map(|devices| (key, devices)));
                }
            }
            _ => rest.push((key, attribute)),
        }
    }
    dict.0 = rest;
    Ok(found)
}

/// Undoes [`read`].
pub fn spell(attrs: &mut Attrs) {
    if let Some(count) = attrs.get(REPLICAS).filter(|it| is_count(it)).and_then(Attr::as_int) {
        attrs.set(REPLICAS, Attr::Foreign(format!("{count} : i32").into()));
    }
    if let Some(sizes) = attrs.get(SEGMENTS).and_then(Attr::as_ints) {
        attrs.set(SEGMENTS, spelling::segment_sizes(&sizes));
    }
    let mut text = String::new();
    for (key, devices) in attrs.iter() {
        let Some(alias) = key.strip_prefix(DEVICES_PREFIX) else { continue };
        text.push_str(if text.is_empty() { "" } else { ", " });
        put_name(&mut text, alias);
        text.push_str(" = [");
        for (index, device) in devices.as_list().unwrap_or_default().s.iter().enumerate() {
            text.push_str(if index > 0 { ", " } else { "" });
            put_string(&mut text, device);
        }
        text.push(']');
    }
    if !text.is_empty() {
        attrs.retain(|key| !key.starts_with(DEVICES_PREFIX));
        attrs.set(DEVICES, Attr::Foreign(format!("{{{text}}}").into()));
    }
}

fn is_count(attr: &Attr) -> bool {
    attr.as_int().is_some_and(|count| i32::try_from(count).is_ok())
}

fn lists_strings(attribute: &Attribute) -> bool {
    let is_string = |item: &Attribute| item.plain().and_then(Attr::as_bytes).is_some();
    attribute.items().is_some_and(|items| items.iter().all(is_string))
}
