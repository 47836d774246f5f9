//! From a type to the shape that decoded data must have.

use super::{ALLOCATION, Class, Node, RowKind, TooLarge, Ty, Types};
use crate::Shape;

impl Types {
    pub(crate) fn shape(&mut self, ty: Ty) -> Result<Shape, TooLarge> {
        self.shape_at(ty, 0)
    }

    fn shape_at(&mut self, ty: Ty, depth: usize) -> Result<Shape, TooLarge> {
        self.spend(2 * ALLOCATION, depth)?;
        Ok(match *self.node(ty) {
            Node::Unit => Shape::Unit,
            Node::Bytes => Shape::Never("bytes"),
            Node::Block(_) | Node::Function(..) => Shape::Never("a block"),
            Node::Handle(_) => Shape::Never("a worker's handle"),
            Node::Row(ref row) if row.kind == RowKind::Variant => Shape::Never("a tag"),
            Node::Row(_) => {
                let row = self.flatten(ty);
                let mut fields = Vec::new();
                for (label, field) in row.fields {
                    fields.push((label, self.shape_at(field, depth + 1)?));
                }
                Shape::Record {
                    fields,
                    open: row.rest.is_some(),
                }
            }
            Node::Collection { key, element } => {
                let element = Box::new(self.shape_at(element, depth + 1)?);
                match self.node(key).class() {
                    Class::INT => Shape::List(element),
                    Class::STRING => Shape::Map(element),
                    _ => Shape::Collection(element),
                }
            }
            ref leaf => match leaf.class() {
                Class::BOOL => Shape::Bool,
                Class::INT => Shape::Int,
                Class::FLOAT => Shape::Float,
                Class::STRING => Shape::String,
                Class::NUMBER => Shape::Number,
                Class::ORDERED | Class::KEY => Shape::Ordered,
                Class::SCALAR => Shape::Scalar,
                Class::SIZED => Shape::Sized,
                _ => Shape::Any,
            },
        })
    }
}
