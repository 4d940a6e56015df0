use std::sync::Arc;

use mig_core::{Emitter, Error, Reader, Registry, Result, Schema, Type, Value};
use mig_sql::{Endpoint, Listing, Load, Loader, Openers, Scan, Table, TableColumn, TableName};

/// `count:N` has one table, `numbers`, whose column `n` goes from 1 to N.
#[derive(Clone, Copy)]
struct Count(u64);

impl std::fmt::Display for Count {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "count:{}", self.0)
    }
}

fn numbers() -> Table {
    Table::new("numbers", vec![TableColumn::new("n", Type::BIGINT)])
}

impl Endpoint for Count {
    fn engine(&self) -> &'static str {
        "count"
    }

    fn list(&self) -> Result<Listing> {
        Ok(Listing { tables: vec![numbers().name], others: Vec::new() })
    }

    fn place(&self, table: &TableName) -> Result<Option<String>> {
        Ok(self.describe(table)?.map(|_| self.to_string()))
    }

    fn describe(&self, table: &TableName) -> Result<Option<Table>> {
        Ok(Some(numbers()).filter(|it| it.name == *table))
    }

    fn read(&self, scan: &Scan) -> Result<Box<dyn Reader>> {
        match scan.filter {
            Some(_) => Err(Error::config(format!("{self} takes no condition"))),
            None => Ok(Box::new(*self)),
        }
    }

    fn load(&self, _: &Load) -> Result<Box<dyn Loader>> {
        Err(Error::config(format!("{self} can only be read")))
    }
}

impl Reader for Count {
    fn schema(&self) -> Arc<Schema> {
        numbers().schema().into()
    }

    fn read(self: Box<Self>, out: &mut Emitter<'_>) -> Result<()> {
        (1..=self.0).try_for_each(|n| out.row(n, [Value::from(n)]))
    }
}

pub fn register(registry: &mut Registry) {
    let mut openers = Openers::clone(&registry.service());
    openers.0.push(|location, _| {
        let last = location.strip_prefix("count:")?.parse().ok()?;
        Some(Ok(Arc::new(Count(last))))
    });
    registry.provide(openers);
}
