//! The shapes of the results of ops on images: convolutions, pooling and their kin.

use graphfrost_ir::Attrs;

use super::geometry::{self, Dims};
use super::site::{Inferred, OrStop, Site, Stop, require};

pub fn single(site: &Site) -> Inferred<Dims> {
    match site.op() {
        "BiasAdd" | "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" => {
            let mut dims = site.dims(0)?.to_vec();
            let channels = channel_axis(site.attrs(), dims.len()).known()?;
            dims[channels] = geometry::unify(dims[channels], site.ranked(1, 1)?[0]).valid()?;
            Ok(dims)
        }
        "Conv2D" | "DepthwiseConv2dNative" => convolution(site, 4),
        "Conv3D" => convolution(site, 5),
        "Conv2DBackpropInput" | "Conv3DBackpropInputV2" => {
            // Two sizes are a height and a width alone.
            Some(site.sizes(0)?).filter(|sizes| sizes.len() > 2).known()
        }
        "AvgPool" | "MaxPool" => slide(site, site.ranked(0, 4)?, &site.list_attr("ksize")),
        "AvgPool3D" | "MaxPool3D" => slide(site, site.ranked(0, 5)?, &site.list_attr("ksize")),
        "ResizeArea" | "ResizeBicubic" | "ResizeBilinear" | "ResizeNearestNeighbor" => {
            let dims = site.ranked(0, 4)?;
            let size = match site.sizes(1) {
                Err(Stop::Unknown) => vec![-1; 2],
                size => size?,
            };
            require(size.len() == 2)?;
            Ok(vec![dims[0], size[0], size[1], dims[3]])
        }
        "SpaceToBatchND" => space_to_batch(site),
        "BatchToSpaceND" => batch_to_space(site),
        "DepthToSpace" | "SpaceToDepth" => move_blocks(site),
        _ => Err(Stop::Unknown),
    }
}

/// Where an op's `data_format` puts the channels of a tensor of `rank`.
pub fn channel_axis(attrs: &Attrs, rank: usize) -> Option<usize> {
    match attrs.str("data_format") {
        _ if rank < 2 => None,
        None | Some("NHWC" | "NDHWC") => Some(rank - 1),
        Some("NCHW" | "NCDHW") => Some(1),
        Some(_) => None,
    }
}

fn convolution(site: &Site, rank: usize) -> Inferred<Dims> {
    let channels = channel_axis(site.attrs(), rank).known()?;
    let (mut dims, mut window) = (site.ranked(0, rank)?, site.ranked(1, rank)?);
    let (outputs, inputs) = (window.pop().valid()?, window.pop().valid()?);
    dims[channels] = if site.op() == "DepthwiseConv2dNative" {
        geometry::product(&[geometry::unify(dims[channels], inputs).valid()?, outputs])
    } else {
        // The channels may form groups.
        (dims[channels] < 0 || inputs <= 0 || dims[channels] % inputs == 0)
            .then_some(outputs)
            .valid()?
    };
    window.insert(0, 1);
    window.insert(channels, 1);
    slide(site, dims, &window)
}

/// How many times a window fits along each axis.
fn slide(site: &Site, dims: Dims, window: &[i64]) -> Inferred<Dims> {
    let [strides, dilations, pads] =
        ["strides", "dilations", "explicit_paddings"].map(|key| site.list_attr(key));
    let padding = site.attrs().str("padding").known()?;
    let fits = |(axis, size): (usize, i64)| {
        let stride = i128::from(strides.get(axis).copied().filter(|&stride| stride > 0).known()?);
        let (window, dilation) = (*window.get(axis).known()?, *dilations.get(axis).unwrap_or(&1));
        let span = (i128::from(window) - 1) * i128::from(dilation) + 1;
        let padded = pads
            .iter()
            .skip(2 * axis)
            .take(2)
            .fold(i128::from(size), |sum, &pad| sum + i128::from(pad));
        let count = match padding {
            _ if size < 0 || window < 0 => -1,
            "SAME" => (i128::from(size) + stride - 1) / stride,
            // TensorFlow's own shape check refuses a window that is larger than the image.
            "VALID" | "EXPLICIT" => {
                (padded >= span).then(|| (padded - span) / stride + 1).valid()?
            }
            _ => return Err(Stop::Unknown),
        };
        i64::try_from(count).ok().known()
    };
    dims.into_iter().enumerate().map(fits).collect()
}

/// The dimensions, with the block size and the two margins of each axis after the batch.
fn blocks(site: &Site) -> Inferred<(Dims, Vec<(i64, i64)>)> {
    let (dims, sizes) = (site.dims(0)?.to_vec(), site.integers(1)?);
    let margins = site.integers(2).unwrap_or(vec![-1; 2 * sizes.len()]);
    let is_sound = sizes.len() < dims.len() && margins.len() == 2 * sizes.len();
    (is_sound && sizes.iter().all(|&size| size > 0)).then_some(()).valid()?;
    let margins = margins.chunks(2).map(|pair| geometry::sum(pair.iter().copied()));
    Ok((dims, sizes.into_iter().zip(margins).collect()))
}

fn divide(size: i64, by: i64) -> Inferred<i64> {
    (size < 0 || size % by == 0).then(|| size.div_euclid(by)).valid()
}

fn space_to_batch(site: &Site) -> Inferred<Dims> {
    let (mut dims, blocks) = blocks(site)?;
    for (axis, (block, padding)) in (1..).zip(blocks) {
        dims[0] = geometry::product(&[dims[0], block]);
        dims[axis] = divide(geometry::sum([dims[axis], padding]), block)?;
    }
    Ok(dims)
}

fn batch_to_space(site: &Site) -> Inferred<Dims> {
    let (mut dims, blocks) = blocks(site)?;
    for (axis, (block, cropped)) in (1..).zip(blocks) {
        dims[0] = divide(dims[0], block)?;
        let whole = geometry::product(&[dims[axis], block]);
        dims[axis] = if whole < 0 || cropped < 0 { -1 } else { whole - cropped };
    }
    Ok(dims)
}

fn move_blocks(site: &Site) -> Inferred<Dims> {
    let (channels, mut dims) = (channel_axis(site.attrs(), 4).known()?, site.ranked(0, 4)?);
    let block = site.attrs().int("block_size").filter(|&block| block > 0).known()?;
    for axis in (1..4).filter(|&axis| axis != channels) {
        let (from, to) =
            if site.op() == "SpaceToDepth" { (axis, channels) } else { (channels, axis) };
        (dims[from], dims[to]) =
            (divide(dims[from], block)?, geometry::product(&[dims[to], block]));
    }
    Ok(dims)
}
