//! The instructions that build strings, lists and tables, and take them apart.

use std::sync::Arc;

use firn_grant::FreezeCtx;
use firn_grant::internal::authoring::Anchor;
use firn_grant::internal::messages::word;

use super::Machine;
use crate::error::{Error, Result};
use crate::meter::Meter;
use crate::value::{Fields, List, Nested, Value};

impl Machine<'_> {
    /// Home, or an XDG directory.
    pub(crate) fn directory(&self, anchor: Anchor) -> Result<Value> {
        let place = self.surroundings();
        let found = match anchor {
            Anchor::Home => place.home(),
            _ => FreezeCtx::new(place.cwd(), place.variables()).xdg(anchor),
        };
        Value::path(found.ok_or_else(|| Error::new("there is no home directory: HOME is not set"))?)
    }

    pub(super) fn join(&mut self, count: usize) -> Result<Value> {
        let mut text = String::new();
        for part in self.stack.drain(self.stack.len() - count..) {
            let part = part.as_word()?;
            self.meter.charge_growth(text.len(), part.len())?;
            text.push_str(&part);
        }
        Ok(text.into())
    }

    pub(super) fn append(&mut self) -> Result<Value> {
        let item = self.pop();
        let mut list = self.pop_list()?;
        self.make_room(&mut list, 1)?.push(item);
        Ok(Value::List(list))
    }

    pub(super) fn extend(&mut self) -> Result<Value> {
        let (more, mut list) = (self.pop_list()?, self.pop_list()?);
        if list.is_empty() {
            return Ok(Value::List(more));
        }
        self.make_room(&mut list, more.len())?
            .extend_from_slice(&more);
        Ok(Value::List(list))
    }

    fn make_room<'l>(&mut self, list: &'l mut List, added: usize) -> Result<&'l mut Vec<Value>> {
        if list.is_shared() {
            self.meter.charge_items(list.len())?;
        }
        self.meter
            .charge_growth(size_of_val(&**list), added * size_of::<Value>())?;
        Ok(list.items_mut())
    }

    pub(super) fn insert(&mut self, must_exist: bool) -> Result<Value> {
        let (value, key) = (self.pop(), self.pop());
        let Value::String(key) = key else {
            return Err(key.is_not("a String as the key"));
        };
        self.meter.charge_bytes(key.len())?;
        let mut table = self.pop_table()?;
        if must_exist && !table.contains_key(&key) {
            return Err(no_such_key(&table, &key, &mut self.meter));
        }
        self.unshare(&mut table)?.insert(key, value);
        Ok(Value::Table(table))
    }

    pub(super) fn merge(&mut self) -> Result<Value> {
        let (more, mut table) = (self.pop_table()?, self.pop_table()?);
        if table.is_empty() {
            return Ok(Value::Table(more));
        }
        for (key, value) in more.iter() {
            self.meter.charge_bytes(key.len() + size_of::<Value>())?;
            self.unshare(&mut table)?.insert(key.clone(), value.clone());
        }
        Ok(Value::Table(table))
    }

    fn unshare<'t>(&mut self, table: &'t mut Arc<Nested<Fields>>) -> Result<&'t mut Fields> {
        if Arc::strong_count(table) > 1 {
            self.meter.charge_items(table.len())?;
        }
        Ok(&mut Arc::make_mut(table).0)
    }

    pub(super) fn index(&mut self) -> Result<Value> {
        let (key, base) = (self.pop(), self.pop());
        self.meter.charge_bytes(key.surface_size())?;
        match (&base, &key) {
            (Value::List(items), &Value::Int(index)) => {
                let item = usize::try_from(index)
                    .ok()
                    .and_then(|index| items.get(index));
                item.cloned().ok_or_else(|| {
                    Error::new(format!(
                        "the index {index} is out of range for a list of length {}",
                        items.len()
                    ))
                })
            }
            (Value::Table(fields), _) => {
                let key = key.as_word()?;
                let value = fields.get(&*key).cloned();
                value.ok_or_else(|| no_such_key(fields, &key, &mut self.meter))
            }
            (Value::List(_), _) => Err(key.is_not("an Int as the index")),
            _ => Err(base.is_not("a list, a record or a map")),
        }
    }

    pub(super) fn unpack(&mut self, count: usize, keep_rest: bool) -> Result<()> {
        let list = self.pop_list()?;
        if list.len() < count || list.len() > count && !keep_rest {
            let at_least = if keep_rest { "at least " } else { "" };
            let length = list.len();
            return Err(Error::new(format!(
                "this pattern needs a list of length {at_least}{count}, but the length is {length}"
            )));
        }
        self.stack
            .extend(keep_rest.then(|| Value::List(list.skip(count))));
        self.stack.extend(list[..count].iter().rev().cloned());
        Ok(())
    }

    fn pop_list(&mut self) -> Result<List> {
        match self.pop() {
            Value::List(list) => Ok(list),
            other => Err(other.is_not("a list")),
        }
    }

    fn pop_table(&mut self) -> Result<Arc<Nested<Fields>>> {
        match self.pop() {
            Value::Table(table) => Ok(table),
            other => Err(other.is_not("a record or map")),
        }
    }
}

fn no_such_key(fields: &Fields, key: &str, meter: &mut Meter) -> Error {
    let error = Error::new(format!("there is no key {}", word(key)));
    match meter.nearest_key(key, fields) {
        Err(stopped) => stopped,
        Ok(Some(name)) => error.with_help(format!("did you mean {}?", word(name))),
        Ok(None) => error.with_help("`get MAP KEY DEFAULT` gives a default instead"),
    }
}
