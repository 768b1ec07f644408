//! Prints the rows of a result.

use serde_json::Value;

use super::output::{self, Format};
use crate::connect::table::{Table, text_of};

/// CSV and JSON go out as they come. A table waits for the end, to know its widths.
pub struct Printer {
    format: Format,
    pub table: Table,
    printed: u64,
    has_header: bool,
}

impl Printer {
    pub fn new(format: Format, table: Table) -> Self {
        Self { format, table, printed: 0, has_header: false }
    }

    pub fn flush(&mut self) -> anyhow::Result<()> {
        if self.format == Format::Table || self.table.columns.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        if self.format == Format::Csv {
            lines.extend((!std::mem::replace(&mut self.has_header, true)).then(|| self.table.csv_header()));
            lines.extend(self.table.csv_rows());
        } else {
            for row in &self.table.rows {
                let cells = self.table.columns.iter().zip(row);
                let fields: Vec<_> =
                    cells.map(|(column, cell)| format!("{}:{cell}", Value::from(&*column.name))).collect();
                lines.push(format!("{}{{{}}}", if self.printed == 0 { '[' } else { ',' }, fields.join(",")));
                self.printed += 1;
            }
        }
        self.table.rows.clear();
        if lines.is_empty() { Ok(()) } else { output::print(lines.join("\n")) }
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.flush()?;
        let Table { columns, rows, .. } = &self.table;
        match self.format {
            Format::Json => output::print(if self.printed == 0 { "[]" } else { "]" }),
            Format::Table if !columns.is_empty() => {
                let rows =
                    rows.iter().map(|row| row.iter().map(|cell| text_of(cell).map_or("NULL".into(), String::from)));
                output::print(output::table(columns.iter().map(|column| column.name.as_str()), rows))
            }
            _ => Ok(()),
        }
    }
}
