//! The rows of a result, as values that JSON can hold.

use std::{borrow::Cow, io::Cursor};

use arrow_array::Array;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_ipc::reader::StreamReader;
use arrow_schema::{DataType, Field};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<Column>,
    /// Integers, finite floats and booleans are themselves. Any other value is text, so that no digit is lost.
    pub rows: Vec<Vec<Value>>,
    /// The rows that came, kept or not.
    pub seen: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// Whether its values are strings in Spark too.
    pub text: bool,
    /// The name of its type in Spark.
    #[serde(rename = "type", default)]
    pub kind: String,
}

impl Column {
    fn of(field: &Field) -> Self {
        let kind = match field.data_type() {
            DataType::Int8 => "tinyint".into(),
            DataType::Int16 => "smallint".into(),
            DataType::Int32 => "int".into(),
            DataType::Int64 => "bigint".into(),
            DataType::Float32 => "float".into(),
            DataType::Float64 => "double".into(),
            DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
            DataType::Utf8 | DataType::LargeUtf8 => "string".into(),
            DataType::Binary | DataType::LargeBinary => "binary".into(),
            DataType::Date32 => "date".into(),
            DataType::Time64(_) => "time".into(),
            DataType::Timestamp(_, zone) => if zone.is_some() { "timestamp" } else { "timestamp_ntz" }.into(),
            DataType::Duration(_) | DataType::Interval(_) => "interval".into(),
            DataType::List(item) | DataType::LargeList(item) => format!("array<{}>", Self::of(item).kind),
            DataType::Map(..) => "map".into(),
            DataType::Struct(_) => "struct".into(),
            DataType::Null => "void".into(),
            other => other.to_string().to_lowercase(),
        };
        Self { name: field.name().clone(), text: field.data_type().is_string(), kind }
    }
}

/// A cell as people read it, unless it is null.
pub fn text_of(cell: &Value) -> Option<Cow<'_, str>> {
    match cell {
        Value::Null => None,
        Value::String(text) => Some(text.into()),
        other => Some(other.to_string().into()),
    }
}

impl Table {
    /// Adds the rows of an Arrow IPC stream, while there are fewer than `most`.
    pub fn add(&mut self, arrow: &[u8], most: usize) -> anyhow::Result<()> {
        let reader = StreamReader::try_new(Cursor::new(arrow), None)?;
        let fields = reader.schema().fields().clone();
        self.columns = fields.iter().map(|it| Column::of(it)).collect();
        for batch in reader {
            let batch = batch?;
            let kept = batch.num_rows().min(most.saturating_sub(self.rows.len()));
            let mut rows = vec![Vec::with_capacity(fields.len()); kept];
            for column in batch.columns() {
                let (kind, nulls) = (column.data_type(), column.logical_nulls());
                let is_plain =
                    kind.is_integer() || kind.is_floating() || column.as_any().is::<arrow_array::BooleanArray>();
                let formatter = ArrayFormatter::try_new(column, &FormatOptions::new().with_null("null"))?;
                for (index, row) in rows.iter_mut().enumerate() {
                    if nulls.as_ref().is_some_and(|nulls| nulls.is_null(index)) {
                        row.push(Value::Null);
                        continue;
                    }
                    let text = formatter.value(index).try_to_string()?;
                    row.push(is_plain.then(|| text.parse().ok()).flatten().unwrap_or(Value::String(text)));
                }
            }
            self.rows.extend(rows);
            self.seen += batch.num_rows() as u64;
        }
        Ok(())
    }

    pub fn is_whole(&self) -> bool {
        self.rows.len() as u64 == self.seen
    }

    /// The text in each row of a column.
    pub fn texts(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().filter_map(move |row| row.get(column)?.as_str())
    }

    /// The sum of the first row's integers, in the columns that `chosen` picks by place and name.
    pub fn total(&self, chosen: impl Fn(usize, &str) -> bool) -> i64 {
        let cells = self.rows.first().into_iter().flatten().zip(&self.columns).enumerate();
        cells
            .filter(|(place, (_, column))| chosen(*place, &column.name))
            .filter_map(|(_, (cell, _))| cell.as_i64())
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_preview_of_version_1_opens() {
        let stored =
            r#"{"columns":[{"name":"n","text":false},{"name":"s","text":true}],"rows":[[2,"a"],[3,null]],"seen":7}"#;
        let table: Table = serde_json::from_str(stored).unwrap();
        assert_eq!((table.total(|_, name| name == "n"), table.seen), (2, 7));
        assert_eq!(table.texts(1).collect::<Vec<_>>(), ["a"]);
    }
}
