//! Windows that slide over images, and the order of those images' axes.

use crate::Size;

/// Where the windows of a graph have their channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// Images are `[batch, ..., channels]`, and filters `[..., channels / groups, outputs]`.
    #[default]
    ChannelsLast,
    /// Images are `[batch, channels, ...]`, and filters `[outputs, channels / groups, ...]`.
    ChannelsFirst,
}

impl Layout {
    /// The sizes of an image's axes other than its batch and its channels.
    pub fn spatial(self, sizes: &[Size]) -> &[Size] {
        match self {
            Self::ChannelsLast => &sizes[1..sizes.len() - 1],
            Self::ChannelsFirst => &sizes[2..],
        }
    }
}

/// Each list has an entry for each spatial axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub lens: Vec<i64>,
    pub strides: Vec<i64>,
    pub dilations: Vec<i64>,
    pub padding: Padding,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Padding {
    /// The margins before and after each axis.
    Fixed(Vec<[i64; 2]>),
    /// Enough for one result for each stride, with the odd element at the end.
    Same,
}

impl Window {
    /// How many elements of an axis lie between its first tap and its last, both included.
    pub fn reach(&self, axis: usize) -> i64 {
        (self.lens[axis] - 1) * self.dilations[axis] + 1
    }

    pub fn unpadded(&self) -> Self {
        Self { padding: Padding::Fixed(vec![[0, 0]; self.lens.len()]), ..self.clone() }
    }

    pub fn is_unpadded(&self) -> bool {
        self.padding == self.unpadded().padding
    }

    pub fn is_dilated(&self) -> bool {
        self.dilations.iter().any(|&dilation| dilation > 1)
    }

    /// The margins around images of these spatial sizes, unless they depend on an unknown one.
    pub fn margins(&self, sizes: &[Size]) -> Option<Vec<[i64; 2]>> {
        match &self.padding {
            Padding::Fixed(margins) => Some(margins.clone()),
            Padding::Same => (0..sizes.len()).map(|it| self.same_margins(it, sizes[it])).collect(),
        }
    }

    /// Whether the window pads images of these spatial sizes as [`Padding::Same`] does.
    pub fn pads_same(&self, sizes: &[Size]) -> bool {
        self.margins(sizes) == Self { padding: Padding::Same, ..self.clone() }.margins(sizes)
    }

    pub(crate) fn same_margins(&self, axis: usize, size: Size) -> Option<[i64; 2]> {
        let (stride, reach) = (self.strides[axis], self.reach(axis));
        let total = if stride == 1 || reach == 1 {
            reach - 1
        } else {
            (reach - 1 - (size.known()? - 1).rem_euclid(stride)).max(0)
        };
        Some([total / 2, total - total / 2])
    }
}
