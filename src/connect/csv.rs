//! CSV in which text stays text.

use std::borrow::Cow;

use serde_json::Value;

use super::table::Table;

/// One record, without its line break.
pub fn line(cells: impl IntoIterator<Item: AsRef<str>>) -> String {
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(|cell| cell.as_ref().to_owned())).expect("memory takes any write");
    let mut line = String::from_utf8(writer.into_inner().unwrap_or_default()).unwrap_or_default();
    line.pop();
    line
}

/// The same, of cells that are all text.
pub fn line_of_texts(cells: impl IntoIterator<Item: AsRef<str>>) -> String {
    line(cells.into_iter().map(|cell| inert(cell.as_ref()).into_owned()))
}

/// Text that a spreadsheet will not take for a formula.
fn inert(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}

impl Table {
    pub fn csv_header(&self) -> String {
        line_of_texts(self.columns.iter().map(|column| &column.name))
    }

    pub fn csv_rows(&self) -> impl Iterator<Item = String> {
        self.rows.iter().map(|row| {
            line(self.columns.iter().zip(row).map(|(column, cell)| match cell {
                Value::String(text) if column.text => inert(text),
                cell => super::table::text_of(cell).unwrap_or_default(),
            }))
        })
    }
}
