//! Branches and loops. The caller builds each region between [`Builder::open_region`] and
//! [`Builder::close_region`].

use graphfrost_base::Result;
use graphfrost_ir::DType;

use super::{Builder, OpenRegion, require};
use crate::{Op, Region, Size, Value};

impl Builder {
    /// Starts a region with a parameter of each type. A size that is `None` is measured.
    pub fn open_region(&mut self, params: &[(DType, Vec<Option<Size>>)]) -> Vec<Value> {
        self.open.push(OpenRegion::default());
        params.iter().map(|(dtype, sizes)| self.param(*dtype, sizes.clone())).collect()
    }

    pub fn close_region(&mut self, results: Vec<Value>) -> Region {
        let OpenRegion { region, .. } = self.open.pop().expect("a region is open");
        Region { results, ..region }
    }

    pub fn unset_list(&mut self, len: Size) -> Value {
        let operand = self.size_value(len);
        self.add_node(Op::UnsetList, &[operand], DType::VARIANT, [len])
    }

    pub fn table(&mut self, keys: Value, values: Value) -> Value {
        self.add_node::<Size>(Op::Table, &[keys, values], DType::RESOURCE, [])
    }

    pub fn is_unset_list(&self, value: Value) -> bool {
        self.dtype(value) == DType::VARIANT
    }

    /// The type that covers two values. A size on which they agree is one from outside the region
    /// of either, since neither can see into the other's.
    pub fn common_type(&self, x: Value, y: Value) -> Result<(DType, Vec<Option<Size>>)> {
        let (x, y) = (self.ty(x), self.ty(y));
        require(x.dtype == y.dtype, "a value has two dtypes")?;
        require(x.sizes.len() == y.sizes.len(), "a value has one rank or another")?;
        let sizes =
            x.sizes.iter().zip(&y.sizes).map(|(&x, &y)| if x == y { Some(x) } else { None });
        Ok((x.dtype, sizes.collect()))
    }

    pub fn branch(
        &mut self,
        condition: Value,
        then: Region,
        otherwise: Region,
    ) -> Result<Vec<Value>> {
        let pairs = then.results.iter().zip(&otherwise.results);
        let types = pairs.map(|(&x, &y)| self.common_type(x, y)).collect::<Result<_>>()?;
        Ok(self.add_with_regions(Op::If, &[condition], types, vec![then, otherwise]))
    }

    /// `types` are those of the body's parameters, and hold in every round.
    pub fn repeat(
        &mut self,
        condition: Value,
        carried: &[Value],
        types: Vec<(DType, Vec<Option<Size>>)>,
        body: Region,
    ) -> Vec<Value> {
        self.add_with_regions(Op::While, &[&[condition], carried].concat(), types, vec![body])
    }

    /// A loop over values that keep their sizes. `round` gives the next condition, and then their
    /// next values.
    pub fn repeat_while(
        &mut self,
        condition: Value,
        carried: &[Value],
        round: impl FnOnce(&mut Self, &[Value]) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let ty = |&it: &Value| (self.dtype(it), self.sizes(it).into_iter().map(Some).collect());
        let types = Vec::from_iter(carried.iter().map(ty));
        let params = self.open_region(&types);
        let results = round(self, &params);
        let body = self.close_region(Vec::new());
        Ok(self.repeat(condition, carried, types, Region { results: results?, ..body }))
    }

    pub(crate) fn add_with_regions(
        &mut self,
        op: Op,
        operands: &[Value],
        types: Vec<(DType, Vec<Option<Size>>)>,
        regions: Vec<Region>,
    ) -> Vec<Value> {
        let node = self.append(op, operands, types);
        self.graph.nodes[node.0 as usize].regions = regions;
        self.graph[node].results.clone()
    }
}
