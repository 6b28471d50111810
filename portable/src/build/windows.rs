//! Windows over images. Each method takes and gives them with their channels last, whatever layout
//! the graph has, and takes filters as [`Layout::ChannelsLast`] has them.

use graphfrost_base::Result;
use graphfrost_ir::DType;

use super::{Builder, channels_first, require};
use crate::Size::Known;
use crate::{Layout, Op, Padding, Sampling, Size, Span, Value, Window};

impl Builder {
    pub fn conv(&mut self, x: Value, filter: Value, window: Window, groups: i64) -> Result<Value> {
        let sizes = self.slid(x, self.sizes(filter)[self.rank(filter) - 1], &window)?;
        let operands = [x, self.in_layout(filter)?];
        self.add_window(
            Op::Conv { window, groups },
            &operands,
            sizes.into_iter().map(Some).collect(),
        )
    }

    /// The result is as large as the windows reach, less their padding, which must be fixed.
    pub fn conv_transpose(&mut self, x: Value, filter: Value, window: Window) -> Result<Value> {
        let (mut sizes, taps, last) = (self.sizes(x), self.sizes(filter), self.rank(x) - 1);
        let Padding::Fixed(margins) = &window.padding else { unreachable!("it is fixed") };
        self.agreed(sizes[last], taps[last])?;
        sizes[last] = taps[last - 1];
        for (axis, size) in sizes[1..last].iter_mut().enumerate() {
            let (spread, [before, after]) =
                (self.times(*size, window.strides[axis]), margins[axis]);
            *size = self.plus(spread, window.reach(axis) - window.strides[axis] - before - after);
        }
        let operands = [x, self.in_layout(filter)?, self.size_vector(&sizes)?];
        self.add_window(
            Op::ConvTranspose { window },
            &operands,
            sizes.into_iter().map(Some).collect(),
        )
    }

    pub fn max_pool(&mut self, x: Value, window: Window) -> Result<Value> {
        self.pool(x, window, |window| Op::MaxPool { window })
    }

    pub fn average_pool(&mut self, x: Value, window: Window) -> Result<Value> {
        self.pool(x, window, |window| Op::AveragePool { window })
    }

    /// On an image that is smaller than the window, a runtime may round the number of steps up to
    /// one. Where that can happen, the result is cut to its size.
    fn pool(&mut self, x: Value, window: Window, op: fn(Window) -> Op) -> Result<Value> {
        let sizes = self.slid(x, self.sizes(x)[self.rank(x) - 1], &window)?;
        let (mut pooled_sizes, mut spans) =
            (Vec::from_iter(sizes.iter().copied().map(Some)), Vec::new());
        for (axis, &stride) in (1..).zip(&window.strides) {
            if sizes[axis].known().is_none() && stride > 1 && window.padding != Padding::Same {
                pooled_sizes[axis] = None;
                spans.push(Span::new(axis, 0, sizes[axis]));
            }
        }
        let pooled = self.add_window(op(window), &[x], pooled_sizes)?;
        self.slice(pooled, &spans)
    }

    pub fn resize_linear(&mut self, x: Value, to: [Size; 2], sampling: Sampling) -> Result<Value> {
        let [batch, _, _, channels] = self.sizes(x)[..] else {
            unreachable!("rules check the rank")
        };
        let sizes = [batch, to[0], to[1], channels];
        let listed = match self.layout {
            Layout::ChannelsLast => sizes,
            Layout::ChannelsFirst => [batch, channels, to[0], to[1]],
        };
        let operands = [x, self.size_vector(&listed)?];
        self.add_window(Op::ResizeLinear(sampling), &operands, sizes.map(Some).into())
    }

    /// Each new pixel's place along an axis, in `float32` as TensorFlow computes it. It counts from the
    /// edge if pixels are halved, and else from the first pixel's centre.
    pub fn sample_places(&mut self, from: Size, to: Size, sampling: Sampling) -> Result<Value> {
        let (above, below) = if sampling == Sampling::AlignedCorners {
            let steps = self.minus(to, 1);
            (self.minus(from, 1), self.larger(steps, 1))
        } else {
            (from, to)
        };
        let (above, places) = (self.size_value(above), self.iota(to));
        let (above, mut places) =
            (self.cast(above, DType::FLOAT)?, self.cast(places, DType::FLOAT)?);
        if sampling == Sampling::HalfPixel {
            places = self.add(places, 0.5)?;
        }
        self.div(above, below).and_then(|scale| self.mul(places, scale))
    }

    /// Adds an op whose first operand and whose result are images.
    pub(crate) fn add_window(
        &mut self,
        op: Op,
        operands: &[Value],
        sizes: Vec<Option<Size>>,
    ) -> Result<Value> {
        let (mut operands, dtype) = (operands.to_vec(), self.dtype(operands[0]));
        if self.layout == Layout::ChannelsLast {
            let result = self.add_node(op, &operands, dtype, sizes);
            self.note_image(result);
            return Ok(result);
        }
        operands[0] = self.to_channels_first(operands[0])?;
        let sizes = channels_first(sizes.len()).into_iter().map(|axis| sizes[axis]);
        let result = self.add_node(op, &operands, dtype, sizes);
        self.turn_outward(result)
    }

    fn in_layout(&mut self, filter: Value) -> Result<Value> {
        let rank = self.rank(filter);
        match self.layout {
            Layout::ChannelsLast => Ok(filter),
            Layout::ChannelsFirst => self.transpose(
                filter,
                &Vec::from_iter([rank - 1, rank - 2].into_iter().chain(0..rank - 2)),
            ),
        }
    }

    /// The sizes of a result with a pixel for each place of a window.
    fn slid(&mut self, x: Value, channels: Size, window: &Window) -> Result<Vec<Size>> {
        let (mut sizes, last) = (self.sizes(x), self.rank(x) - 1);
        sizes[last] = channels;
        for (axis, size) in sizes[1..last].iter_mut().enumerate() {
            let stride = window.strides[axis];
            let room = match &window.padding {
                Padding::Same => stride - 1,
                Padding::Fixed(margins) => {
                    margins[axis][0] + margins[axis][1] - window.reach(axis) + stride
                }
            };
            let span = self.plus(*size, room);
            let is_too_small = matches!(span, Known(span) if span < stride);
            require(!is_too_small, "its window is larger than the image")?;
            *size = self.over(span, stride);
        }
        Ok(sizes)
    }

    /// The margins that a window puts around images of these spatial sizes.
    pub fn margins(&mut self, window: &Window, sizes: &[Size]) -> Vec<[Size; 2]> {
        if let Padding::Fixed(margins) = &window.padding {
            return margins.iter().map(|pair| pair.map(Known)).collect();
        }
        let same = |(axis, &size): (usize, &Size)| {
            if let Some(pair) = window.same_margins(axis, size) {
                return pair.map(Known);
            }
            let stride = window.strides[axis];
            let rounded_up = self.plus(size, stride - 1);
            let places = self.over(rounded_up, stride);
            let strided = self.times(places, stride);
            let covered = self.plus(strided, window.reach(axis) - stride);
            let lacking = self.minus(covered, size);
            let total = self.larger(lacking, 0);
            let before = self.over(total, 2);
            [before, self.minus(total, before)]
        };
        sizes.iter().enumerate().map(same).collect()
    }

    /// The images with the window's margins, which are filled with `number`.
    pub fn padded_for(&mut self, x: Value, window: &Window, number: f64) -> Result<Value> {
        let (sizes, none) = (self.sizes(x), [[Known(0); 2]]);
        let margins = self.margins(window, Layout::ChannelsLast.spatial(&sizes));
        self.pad_with(x, &[&none[..], &margins, &none].concat(), number)
    }

    /// For each tap of a window in turn, what it sees at each place.
    pub fn taps(&mut self, x: Value, window: &Window, fill: f64) -> Result<Vec<Value>> {
        const MOST_TAPS: i64 = 4096;
        let count = window.lens.iter().fold(1i64, |count, &len| count.saturating_mul(len));
        require(count <= MOST_TAPS, "its window is too large")?;
        let (padded, mut taps) = (self.padded_for(x, window, fill)?, Vec::new());
        for mut index in 0..count {
            let mut spans = Vec::new();
            for (axis, &step) in window.strides.iter().enumerate().rev() {
                let room = self.plus(self.sizes(padded)[axis + 1], step - window.reach(axis));
                let room = self.larger(room, 0);
                let start = Known(index % window.lens[axis] * window.dilations[axis]);
                spans.push(Span { axis: axis + 1, start, len: self.over(room, step), step });
                index /= window.lens[axis];
            }
            taps.push(self.slice(padded, &spans)?);
        }
        Ok(taps)
    }
}
