use graphfrost_proto::tf::TensorSliceProto;
use graphfrost_proto::tf::tensor_slice_proto::{Extent, extent::HasLengthHack};

/// A length of -1 is left out.
pub fn slice(extents: &[(i64, i64)]) -> TensorSliceProto {
    let extent = |&(start, length): &(i64, i64)| Extent {
        start,
        has_length_hack: (length >= 0).then_some(HasLengthHack::Length(length)),
    };
    TensorSliceProto { extent: extents.iter().map(extent).collect() }
}
